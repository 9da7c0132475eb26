package webhook

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// probe tries one message on an endpoint whose breaker is open. Between probes
// the courier holds no lease, so that a crash costs the backlog nothing.
//
// The oldest messages may be the very ones that the endpoint chokes on. So
// while it is reachable, each probe looks deeper into the queue than the last.
func (c *courier) probe(ctx context.Context) error {
	if err := c.limiter.Wait(ctx); err != nil {
		return err
	}
	offered, err := c.conn.Receive(ctx, c.queue, hub.ReceiveOptions{
		Max: c.probeDepth, Wait: time.Minute, Lease: 2*time.Duration(c.target.Timeout) + 10*time.Second, // for a post and a knock
	})
	if len(offered) == 0 {
		return err
	}
	chosen := len(offered) - 1
	if rand.N(2) == 0 {
		chosen = rand.N(len(offered))
	}
	for i := range offered {
		if i != chosen {
			c.ledger.giveBack(&offered[i])
		}
	}
	c.ledger.flush()

	p := c.newPost([]*hub.Delivery{&offered[chosen]})
	c.target.send(ctx, p)
	c.judge(ctx, p)
	if c.breaker.Open() && !p.unreachable() {
		c.probeDepth = min(8*c.probeDepth, message.MaxBatchItems)
	} else {
		c.probeDepth = 1
	}
	c.ledger.close()
	return nil
}
