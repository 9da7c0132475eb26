package websocket

import (
	"sync"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// maxSilentIntervals is how many ping intervals may pass without a byte from the client.
const maxSilentIntervals = 2

// A keepalive ends a connection whose client does not authenticate, or falls silent.
type keepalive struct {
	mu     sync.Mutex
	timer  *time.Timer
	silent int // intervals in a row
}

func (k *keepalive) start(c *conn) {
	first := c.server.config.PingInterval
	if c.hub.Load() == nil {
		first = c.server.config.AuthTimeout
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer = time.AfterFunc(first, func() { k.check(c) })
}

func (k *keepalive) check(c *conn) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// Behind a full outbox the client cannot see our pings. The outbox times it then.
	if k.silent++; c.socket.heard.Swap(false) || !c.socket.HasRoom() {
		k.silent = 0
	}
	config := &c.server.config
	switch {
	case c.ctx.Err() != nil:
	case c.hub.Load() == nil:
		c.end(code.Timeout.Errorf("with ?auth=op, send an auth op within %s", config.AuthTimeout))
	case k.silent >= maxSilentIntervals:
		c.end(code.Timeout.Errorf("no answer to pings for %s; keep reading from the connection", maxSilentIntervals*config.PingInterval))
	default:
		_ = c.ws.WriteControl(gorilla.PingMessage, nil, time.Time{}) // a failure shows as silence
		k.timer.Reset(config.PingInterval)
	}
}

func (k *keepalive) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer.Stop()
}
