package mqtt

import (
	"context"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

const (
	sysRoot = "$SYS/"
	// sysProtocol keeps the reports themselves out of MQTT's figures.
	sysProtocol = "sys"
	// sysPause is the least time between reports, however many clients subscribe.
	sysPause = 250 * time.Millisecond
)

// A sysReporter publishes the hub's figures under Mosquitto's names for them.
// They are volatile and not retained, so that an idle hub writes nothing to
// disk. A new subscriber prompts a report instead.
type sysReporter struct {
	config  *Config
	started time.Time
	prompt  chan struct{}
}

func newSysReporter(config *Config) sysReporter {
	return sysReporter{config: config, started: time.Now(), prompt: make(chan struct{}, 1)}
}

// reportSoon does not block.
func (r *sysReporter) reportSoon() {
	select {
	case r.prompt <- struct{}{}:
	default:
	}
}

func (r *sysReporter) run(ctx context.Context, own *hub.Conn) {
	ticker := time.NewTicker(r.config.SysInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-r.prompt:
		case <-ctx.Done():
			return
		}
		r.report(own)
		select {
		case <-time.After(sysPause):
		case <-ctx.Done():
		}
	}
}

func (r *sysReporter) report(own *hub.Conn) {
	prefix := sysRoot + "broker/"
	if r.config.Node != "" {
		prefix = sysRoot + "nodes/" + r.config.Node + "/"
	}
	stats := r.config.Hub.Stats()
	var dropped uint64
	for _, count := range stats.Dropped {
		dropped += count
	}
	for _, figure := range []struct {
		name  string
		value any
	}{
		{"version", "hubbub " + r.config.Version},
		{"uptime", fmt.Sprintf("%d seconds", time.Since(r.started)/time.Second)},
		{"clients/connected", stats.OnlineSessions},
		{"clients/disconnected", stats.Sessions - stats.OnlineSessions},
		{"clients/total", stats.Sessions},
		{"subscriptions/count", stats.Subscriptions},
		{"retained messages/count", stats.Retained},
		{"publish/messages/received", stats.Protocols[protocol].Received},
		{"publish/messages/sent", stats.Protocols[protocol].Delivered},
		{"publish/messages/dropped", dropped},
	} {
		own.Publish(&message.Message{Topic: prefix + figure.name, Body: fmt.Append(nil, figure.value), Volatile: true}, nil)
	}
}
