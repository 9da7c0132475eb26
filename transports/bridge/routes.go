package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/bridge/hublink"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/bridge/mqttlink"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// maxNameBytes leaves room in a client id for the hub's own.
const maxNameBytes = 100

// A Description is a bridge as the API shows it, with no credentials.
type Description struct {
	Name string    `json:"name"`
	Kind link.Kind `json:"kind"`
	link.Options
	Status
	Notice string `json:"notice,omitempty"`

	Queue     string            `json:"queue"`
	Paused    bool              `json:"paused,omitempty"`
	Backlog   int               `json:"backlog"`
	OldestAge envelope.Duration `json:"oldest_age"`
	Invalid   int               `json:"invalid"`
	Dead      int               `json:"dead"`
}

// List is the answer to GET /v1/bridges.
type List struct {
	Bridges []Description `json:"bridges"`
}

// Register adds the routes under /v1/bridges, and the one that other hubs dial.
func (s *Service) Register(router *rest.Router) {
	router.Admin("GET /v1/bridges", s.list)
	router.Admin("GET /v1/bridges/{name}", s.get)
	router.Admin("PUT /v1/bridges/{name}", s.put)
	router.Admin("DELETE /v1/bridges/{name}", s.delete)
	router.Identified("GET "+hublink.Path, s.acceptor.Accept)
}

// Statuses describes every bridge, by name.
func (s *Service) Statuses(ctx context.Context) ([]Description, error) {
	h := s.config.Hub
	c, err := link.Connect(h, nil)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	incoming := slices.DeleteFunc(h.RecordNames(hublink.PositionKind), func(name string) bool { return !hublink.IsIncoming(name) })
	all := []Description{}
	for _, name := range slices.Sorted(slices.Values(append(h.RecordNames(recordKind), incoming...))) {
		if d, err := s.describe(ctx, c, name); err == nil {
			all = append(all, d)
		} else if !errors.Is(err, code.NotFound) {
			return nil, err
		}
	}
	return all, nil
}

func (s *Service) describe(ctx context.Context, c *hub.Conn, name string) (Description, error) {
	h := s.config.Hub
	record, found := h.Record(kindOf(name), name)
	if !found {
		return Description{}, code.NotFound.Errorf("there is no bridge %.140q; list them with GET /v1/bridges", name)
	}
	q, err := c.Queue(ctx, link.QueueOf(name))
	if err != nil && !errors.Is(err, code.UnknownQueue) {
		return Description{}, err
	}
	d := Description{
		Name: name, Notice: hublink.Notice(h, name), Queue: link.QueueOf(name), Paused: q.Paused,
		Backlog: q.Ready + q.Leased + q.Delayed, OldestAge: envelope.Duration(q.OldestAge.Round(time.Millisecond)), Invalid: q.Invalid, Dead: q.Dead,
	}
	if !hublink.IsIncoming(name) {
		d.Options, d.Status = settingsOf(record).Options, s.status(name)
		d.Kind = d.Options.Kind()
		return d, nil
	}
	d.Kind, d.Status, d.Out = link.Incoming, s.acceptor.Status(name), hublink.Filters(q.Settings)
	if d.State = link.Down; q.Consumers > 0 { // on whichever node
		d.State = link.Connected
	}
	return d, nil
}

// kindOf returns the kind of the record that a bridge exists by.
func kindOf(name string) string {
	if hublink.IsIncoming(name) {
		return hublink.PositionKind
	}
	return recordKind
}

func (s *Service) list(w http.ResponseWriter, r *http.Request, _ *hub.Conn) error {
	all, err := s.Statuses(r.Context())
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, List{all})
}

func (s *Service) get(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	return s.show(w, r, c, http.StatusOK)
}

func (s *Service) show(w http.ResponseWriter, r *http.Request, c *hub.Conn, status int) error {
	d, err := s.describe(r.Context(), c, r.PathValue("name"))
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, status, d)
}

func (s *Service) put(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	name, h := r.PathValue("name"), s.config.Hub
	if len(name) > maxNameBytes {
		return code.BadRequest.Errorf("a bridge's name has up to %d bytes", maxNameBytes)
	}
	var settings Settings
	if err := cmp.Or(hub.CheckName("bridge", name), rest.ReadJSON(r, &settings), settings.Check()); err != nil {
		return err
	}
	if err := s.config.Destinations.CheckHost(settings.Remote().Hostname()); err != nil {
		return err
	}
	record, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	queue := link.QueueSettings(settings.LocalOut())
	if settings.Kind() == link.Hub {
		queue = hublink.QueueSettings(h, link.QueueOf(name), queue.Topics)
	}
	own, err := link.Connect(h, nil)
	if err != nil {
		return err
	}
	defer own.Close()
	status := http.StatusCreated
	if _, existed := h.Record(recordKind, name); existed {
		status = http.StatusOK
	}
	ctx := context.WithoutCancel(r.Context()) // or a queue could be left to fill with no bridge
	if _, err := own.PutQueue(ctx, link.QueueOf(name), queue, nil); err != nil {
		return err
	}
	if err := c.PutRecord(ctx, recordKind, name, record); err != nil {
		return err
	}
	return s.show(w, r, c, status)
}

func (s *Service) delete(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	ctx := context.WithoutCancel(r.Context())
	d, err := s.describe(ctx, c, r.PathValue("name"))
	if err != nil {
		return err
	}
	// The queue goes first, so that after a crash in between there is still a bridge to delete.
	if err := c.DeleteQueue(ctx, d.Queue); err != nil && !errors.Is(err, code.UnknownQueue) {
		return err
	}
	for _, kind := range []string{mqttlink.SubscriptionsKind, hublink.LedgerKind, hublink.PositionKind, recordKind} {
		if _, found := s.config.Hub.Record(kind, d.Name); found {
			if err := c.DeleteRecord(ctx, kind, d.Name); err != nil {
				return err
			}
		}
	}
	s.acceptor.Forget(d.Name)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
