package webhook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// A Description is an endpoint as listings show it, with no secrets.
type Description struct {
	URL string `json:"url"`
	Options
	HeaderNames []string `json:"header_names,omitempty"`
	// Rotating is set while deliveries are signed with two secrets.
	Rotating bool `json:"rotating,omitempty"`
	Status
}

// A Listed is one entry of GET /v1/webhooks.
type Listed struct {
	Name   string   `json:"name"`
	Topics []string `json:"topics,omitempty"`
	Description
	Paused  bool `json:"paused"`
	Backlog int  `json:"backlog"`
	Dead    int  `json:"dead"`
	Invalid int  `json:"invalid"`
}

// List is the answer to GET /v1/webhooks.
type List struct {
	Webhooks []Listed `json:"webhooks"`
}

// Attempts is the answer to GET /v1/webhooks/{name}/attempts, newest first.
type Attempts struct {
	Attempts []Attempt `json:"attempts"`
}

// Register adds the routes under /v1/webhooks.
func (s *Service) Register(router *rest.Router) {
	router.Admin("GET /v1/webhooks", s.list)
	router.Admin("GET /v1/webhooks/{name}/attempts", s.attempts)
	router.Admin("POST /v1/webhooks/{name}/test", s.test)
}

// Describe returns the [Description] of the webhook that the named queue has stored.
func (s *Service) Describe(name string, stored []byte) any { return s.describe(name, stored) }

func (s *Service) describe(name string, stored []byte) Description {
	var settings Settings
	_ = json.Unmarshal(stored, &settings) // Prepare wrote it
	return Description{
		URL: shownURL(settings.URL), Options: settings.Options, HeaderNames: slices.Sorted(maps.Keys(settings.Headers)),
		Rotating: settings.PreviousSecret != nil, Status: s.endpoint(name).journal.status(),
	}
}

func (s *Service) list(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	queues, err := c.Queues(r.Context())
	if err != nil {
		return err
	}
	list := List{Webhooks: []Listed{}}
	for _, q := range queues {
		if len(q.Settings.Webhook) > 0 {
			list.Webhooks = append(list.Webhooks, Listed{
				Name: q.Name, Topics: q.Settings.Topics, Description: s.describe(q.Name, q.Settings.Webhook),
				Paused: q.Paused, Backlog: q.Ready + q.Leased + q.Delayed, Dead: q.Dead, Invalid: q.Invalid,
			})
		}
	}
	return rest.WriteJSON(w, http.StatusOK, list)
}

func (s *Service) attempts(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q, err := webhookQueue(r, c)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, Attempts{s.endpoint(q.Name).journal.attempts()})
}

func (s *Service) test(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q, err := webhookQueue(r, c)
	if err != nil {
		return err
	}
	attempt, err := s.sendTest(r.Context(), &q)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, attempt)
}

// sendTest sends a made-up message past the queue and the breaker, and changes neither.
func (s *Service) sendTest(ctx context.Context, q *hub.QueueInfo) (Attempt, error) {
	target, err := s.newTarget(q.Name, q.Settings.Webhook)
	if err != nil {
		return Attempt{}, err
	}
	defer target.close()
	id := "test_" + rand.Text()
	p := &post{id: id, messages: []*hub.Delivery{{Attempt: 1, Message: message.Message{
		Topic: "$test", ID: id, Time: time.Now().UTC(), ContentType: "application/json", Body: []byte(`{"type":"hubbub.test"}`),
	}}}}
	if target.Origin != "" {
		p.started = time.Now()
		_, p.err = target.askConsent(ctx)
	}
	if p.err == nil {
		target.send(ctx, p)
	}
	return s.endpoint(q.Name).journal.record(p, p.outcome()), nil
}

func webhookQueue(r *http.Request, c *hub.Conn) (hub.QueueInfo, error) {
	q, err := c.Queue(r.Context(), r.PathValue("name"))
	if err == nil && len(q.Settings.Webhook) == 0 {
		err = code.NotFound.Errorf("the queue %q has no webhook; give it one with PUT /v1/queues/%s", q.Name, q.Name)
	}
	return q, err
}
