package httpapi

import (
	"cmp"
	"math"
	"net/http"
	"strconv"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

func listClients(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q := rest.Query(r)
	search, after := q.String("search"), uint64(q.Int("after", 0, 0, math.MaxInt))
	limit := q.Int("limit", message.MaxBatchItems, 1, message.MaxBatchItems)
	infos, err := c.Clients(hub.ClientQuery{Search: search, Queue: q.String("queue"), After: after, Limit: limit + 1})
	if err = cmp.Or(q.Err(), err); err != nil {
		return err
	}
	return writeList(w, "clients", infos, limit, func(i hub.ClientInfo) (any, string) {
		return envelope.Client{
			ID: i.ID, Protocol: i.Protocol, Name: i.Name, ClientID: i.ClientID, Address: i.RemoteAddr,
			Since: i.Since.UTC(), Subscriptions: i.Subscriptions,
		}, strconv.FormatUint(i.ID, 10)
	})
}

func disconnectClient(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return code.BadRequest.Errorf("a client's id is the number that GET /v1/clients shows; for an MQTT client id, use /v1/sessions")
	}
	if err := c.DisconnectClient(id); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func listSessions(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q := rest.Query(r)
	limit := q.Int("limit", message.MaxBatchItems, 1, message.MaxBatchItems)
	infos, err := c.Sessions(hub.SessionQuery{Search: q.String("search"), After: q.String("after"), Limit: limit + 1})
	if err = cmp.Or(q.Err(), err); err != nil {
		return err
	}
	return writeList(w, "sessions", infos, limit, func(i hub.SessionInfo) (any, string) {
		return envelope.Session{
			ClientID: i.ClientID, Owner: i.Owner, Node: i.Node, Address: i.RemoteAddr, Connected: i.Connected,
			Persistent: i.Persistent, Since: i.Since.UTC(), Filters: append([]string{}, i.Filters...), Owed: i.Owed,
		}, i.ClientID
	})
}

// writeList answers with the first limit items. Show returns an item as JSON
// has it, and what to pass as "after" to go on from there.
func writeList[T any](w http.ResponseWriter, name string, items []T, limit int, show func(T) (any, string)) error {
	shown := make([]any, min(len(items), limit))
	page := object{name: shown, "more": len(items) > limit}
	for i := range shown {
		shown[i], page["next"] = show(items[i])
	}
	return rest.WriteJSON(w, http.StatusOK, page)
}
