package httpapi

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

func (a *API) status(w http.ResponseWriter, _ *http.Request, _ *hub.Conn) error {
	s := a.config.Hub.Stats()
	status := envelope.Status{
		Version: a.config.Version, Started: a.started, Time: time.Now().UTC(), Ready: a.ready(),
		Protocols: map[string]envelope.Traffic{}, Refused: map[string]uint64{}, Dropped: s.Dropped,
		Subscriptions: s.Subscriptions, Sessions: s.Sessions, OnlineSessions: s.OnlineSessions,
		OwedToSessions: s.OwedToSessions, Retained: s.Retained, Delayed: s.Delayed,
		StoreBytes: s.StoreBytes, MaxStoreBytes: s.MaxStoreBytes, FreeBytes: s.FreeBytes,
		HistoryBytes: s.HistoryBytes, StateBytes: s.StateBytes,
	}
	if s.Full != nil {
		status.Full = s.Full.Error()
	}
	if a.config.Frames != nil {
		status.Frames = a.config.Frames()
	}
	for protocol, traffic := range s.Protocols {
		status.Protocols[protocol] = envelope.Traffic(traffic)
	}
	for c, n := range s.Refused {
		status.Refused[string(c)] = n
	}
	for _, n := range a.config.Hub.Nodes() {
		status.Nodes = append(status.Nodes, envelope.Node{Name: n.Name, Live: n.Live, OnDuty: n.OnDuty})
	}
	return rest.WriteJSON(w, http.StatusOK, status)
}

func topicTree(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q := rest.Query(r)
	query := hub.TopicQuery{Prefix: q.String("prefix"), Search: q.String("search"), After: q.String("after"), Limit: limitOf(q)}
	if err := q.Err(); err != nil {
		return err
	}
	level, err := c.Topics(query)
	if err != nil {
		return err
	}
	topics := make([]object, len(level.Topics))
	for i, t := range level.Topics {
		topics[i] = object{"level": t.Level, "children": t.Children, "messages": t.Messages, "within": t.Within, "retained": t.Retained}
	}
	return rest.WriteJSON(w, http.StatusOK, object{"topics": topics, "total": level.Total, "since": level.Since.UTC(), "partial": level.Partial})
}

type place struct {
	Queue       string `json:"queue,omitempty"`
	Session     string `json:"session,omitempty"`
	State       string `json:"state"`
	Attempts    int    `json:"attempts"`
	Reason      string `json:"reason,omitempty"`
	Description string `json:"description,omitempty"`
}

// findMessage takes the id in the query, since a publisher may choose any text for it.
func findMessage(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q := rest.Query(r)
	id := q.String("id")
	if id == "" {
		q.Refuse("id", code.BadRequest.Errorf("give a message's id or cursor"))
	}
	if err := q.Err(); err != nil {
		return err
	}
	found, err := c.Find(r.Context(), id)
	if err != nil {
		return err
	}
	places := make([]place, len(found.Places))
	for i, p := range found.Places {
		places[i] = place{p.Queue, p.Session, p.State, p.Attempts, p.Note.Reason, p.Note.Description}
	}
	return rest.WriteJSON(w, http.StatusOK, object{"message": json.RawMessage(hubjson.AppendDelivery(nil, &found.Message)), "places": places})
}
