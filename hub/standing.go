package hub

import (
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
)

// standingLasts is a heartbeat less than the others need to give a node up.
const standingLasts = (beatsToExpire - 1) * beatInterval

// A standing is how long a node of a cluster may answer from its own state. After
// that the others may have given it up, and confirmed a revocation without it.
//
// A node cannot tell being cut off from an election. So it refuses nothing when
// its standing has lapsed, and sends through the log what would not need it:
// that waits out an election, and fails when the node gives up committing.
type standing struct {
	until atomic.Pointer[time.Time] // nil on a single node
}

// renew is told that a frame of this node, begun at since, has been applied.
func (s *standing) renew(since time.Time) { s.until.Store(new(since.Add(standingLasts))) }

func (s *standing) lapsed() bool {
	until := s.until.Load()
	return until != nil && time.Until(*until) <= 0
}

// awaitStanding returns once the node has applied every change that was confirmed before the call.
// An admin who has no key to be revoked need not wait, and so can see what is wrong with the node.
func (c *Conn) awaitStanding() error {
	h, id := c.hub, c.Identity()
	if h.standing.lapsed() && !irrevocable(id) && h.commit(h.ctx) != nil {
		return errCannotCommit
	}
	return c.err()
}

func irrevocable(id *access.Identity) bool { return id.Admin && id.Key == "" }
