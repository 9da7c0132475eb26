package hub

import (
	"context"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A peerMessage is a volatile message on its way to the other nodes.
type peerMessage struct {
	after uint64 // the last stored message before it
	birth Cursor
	state.Publish
}

func (m *peerMessage) code(c *codec.Coder) {
	codec.Int(c, &m.after)
	codec.Int(c, &m.birth.epoch)
	codec.Int(c, &m.birth.seq)
	m.Message.Code(c)
}

func (h *Hub) tellPeers(p *state.Publish, birth Cursor) {
	m := peerMessage{h.Cursor().seq, birth, state.Publish{Message: p.Message}}
	c := codec.Writer(make([]byte, 0, p.Message.Size()+64))
	m.code(&c)
	h.config.Peers.Broadcast(c.Buffer())
}

func (h *Hub) hearPeers(ctx context.Context) error {
	l := &h.live
	return h.config.Peers.Listen(ctx, func(data []byte) {
		var m peerMessage
		c := codec.Reader(data)
		if m.code(&c); c.Err() != nil {
			return
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		// It must not overtake its connection's stored messages, nor a revocation.
		for (l.seq < m.after || h.standing.lapsed()) && ctx.Err() == nil {
			delivered := l.delivered.next()
			l.mu.Unlock()
			sleep(ctx, beatInterval, delivered)
			l.mu.Lock()
		}
		l.meter.count(&m.Message)
		l.offerVolatile(&m.Publish, time.Time{}, m.birth)
	})
}
