// Package mqttlink bridges to an MQTT broker, at QoS 1 each way.
//
// What comes in waits in a lasting session on the broker. What goes out waits in
// the bridge's queue, so the client libraries keep nothing from one link to the next.
package mqttlink

import (
	"context"
	"time"

	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const keepAlive = 30 * time.Second

// Run runs one link to a broker, and returns why it ended.
func Run(ctx context.Context, b *link.Bridge) error {
	if b.MQTTVersion == link.MQTT311 {
		return link.Forward(ctx, b, dial311)
	}
	return link.Forward(ctx, b, dial5)
}
