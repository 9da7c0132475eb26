package hub

import (
	"cmp"
	"context"
)

// audit logs an administrative change.
func (c *Conn) audit(action, name string) {
	by := c.Identity().Name
	if c.options.Internal {
		by = c.options.Protocol
	}
	c.hub.log.Info("audit", "action", action, "name", name, "by", cmp.Or(by, "local"), "address", c.options.RemoteAddr)
}

// administer makes an admin's commit of one op, and returns the op with its results.
func administer[T any, P opPointer[T]](ctx context.Context, c *Conn, action, name string, op P) (applied T, err error) {
	if err := c.checkAdmin(action); err != nil {
		return applied, err
	}
	if applied, err = do(ctx, c, op); err == nil {
		c.audit(action, name)
	}
	return applied, err
}
