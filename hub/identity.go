package hub

import (
	"cmp"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// Identity returns who the client is.
func (c *Conn) Identity() *access.Identity { return c.identity.Load() }

// Reauthenticate replaces the client's identity without a gap in its
// subscriptions, and ends those that the new one does not cover.
func (c *Conn) Reauthenticate(id *access.Identity) error {
	if s := c.session.Load(); s != nil {
		id = id.ForClient(s.clientID)
	}
	c.hub.live.mu.Lock()
	defer c.hub.live.mu.Unlock()
	if err := cmp.Or(c.err(), c.checkCurrent(id)); err != nil {
		return err
	}
	c.identity.Store(id)
	c.watchExpiry()
	for _, f := range slices.Clone(c.feeds) {
		f.screened = f.screened || len(id.Grants.DenySubscribe) > 0
		if err := f.checkRights(id); err != nil {
			f.end(err)
		}
	}
	return nil
}

var errTokenExpired = code.Unauthorized.Errorf("the token has expired; connect again with a new one")

func errRevoked(key string) error {
	return code.Unauthorized.Errorf("the key %q was changed or revoked; connect again with a valid one", key)
}

func (c *Conn) checkCurrent(id *access.Identity) error {
	if !id.Expires.IsZero() && time.Now().After(id.Expires) {
		return errTokenExpired
	}
	if id.Revoked(c.hub) {
		return errRevoked(id.Key)
	}
	return nil
}

func (c *Conn) watchExpiry() {
	if c.expiry != nil {
		c.expiry.Stop()
	}
	expires := c.Identity().Expires
	if expires.IsZero() {
		return
	}
	c.expiry = time.AfterFunc(time.Until(expires), func() {
		c.hub.live.mu.Lock()
		defer c.hub.live.mu.Unlock()
		if c.Identity().Expires.Equal(expires) {
			c.end(errTokenExpired)
		}
	})
}
