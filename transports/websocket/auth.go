package websocket

import (
	"net/http"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
)

type authOp struct {
	header
	Token string `json:"token"`
}

func (o *authOp) perform(c *conn, r ref) error {
	credentials := c.credentials
	credentials.Token = o.Token
	identity, err := c.server.config.Auth.Authenticate(c.ctx, credentials)
	if err != nil {
		return err
	}
	if h := c.hub.Load(); h != nil {
		err = h.Reauthenticate(identity)
	} else {
		err = c.join(identity)
	}
	if err != nil {
		return err
	}
	// With our time, a client whose clock is wrong still knows how long it has.
	result := field("time", time.Now().UTC())
	if identity.Name != "" {
		result = result.and(field("name", identity.Name))
	}
	if !identity.Expires.IsZero() {
		result = result.and(field("expires", identity.Expires.UTC()))
	}
	c.succeed(r, result)
	return nil
}

// joinAs connects to the hub under the credentials of the handshake.
func (c *conn) joinAs(r *http.Request) error {
	identity, err := c.server.router.Authenticate(r)
	if err != nil {
		return err
	}
	return c.join(identity)
}

func (c *conn) join(identity *access.Identity) error {
	h, err := c.server.config.Hub.Connect(hub.ConnOptions{
		Identity: identity, Protocol: "websocket", RemoteAddr: c.credentials.RemoteAddr, OnClose: c.end,
	})
	if err != nil {
		return err
	}
	c.hub.Store(h)
	return nil
}
