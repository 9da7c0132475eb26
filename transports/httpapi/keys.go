package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

type keys struct{ auth *access.Authenticator }

func (k keys) list(w http.ResponseWriter, _ *http.Request, c *hub.Conn) error {
	list, err := k.auth.Keys(c.Identity())
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, object{"keys": list})
}

func (k keys) put(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	var settings access.KeySettings
	if err := rest.ReadJSON(r, &settings); err != nil {
		return err
	}
	key, created, err := k.auth.PutKey(r.Context(), c, r.PathValue("name"), settings)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, putStatus(created), key)
}

func (k keys) delete(c *hub.Conn, ctx context.Context, name string) error {
	return k.auth.DeleteKey(ctx, c, name)
}

func (k keys) whoAmI(w http.ResponseWriter, _ *http.Request, c *hub.Conn) error {
	id := c.Identity()
	return rest.WriteJSON(w, http.StatusOK, struct {
		Name      string `json:"name,omitempty"`
		Admin     bool   `json:"admin"`
		LocalMode bool   `json:"local_mode"`
		access.Grants
		Expires time.Time `json:"expires,omitzero"`
	}{id.Name, id.Admin, k.auth.LocalMode(), id.Grants, id.Expires.UTC()})
}
