// Package webhook delivers the messages of queues to HTTP endpoints.
//
// A webhook is a queue with a URL. The hub leases, orders, delays and
// dead-letters; this package sends what it is leased, and turns each answer
// into a settlement. So a message is forgotten only after a 2xx, and all that a
// restart loses is the breakers and the logs of attempts.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/egress"
)

// How long [Service.Run] rests after a look at the queues.
const (
	restPerQueue = 20 * time.Microsecond
	maxRest      = 200 * time.Millisecond
)

// Config is what a [Service] needs.
type Config struct {
	Hub          *hub.Hub
	Destinations egress.Destinations
	Logger       *slog.Logger
	// Proxy chooses the proxy for an endpoint. The default follows HTTPS_PROXY and its like.
	Proxy func(*http.Request) (*url.URL, error)
	// Transport, if set, carries every request in place of the endpoints' own
	// connections, and takes over the duty of checking destinations.
	Transport http.RoundTripper
}

// A Service runs a hub's webhooks. It is safe for concurrent use.
type Service struct {
	config Config

	mu        sync.Mutex
	endpoints map[string]*endpoint
}

// An endpoint is what is known of a webhook across changes to its settings.
type endpoint struct {
	journal journal
	breaker egress.Breaker // belongs to the one courier that runs

	// The rest belongs to Service.Run.
	settings hub.QueueSettings // of the running courier
	stop     func()            // nil if none runs
	stopped  chan struct{}     // closed when the newest courier has returned
}

// New returns a service that delivers nothing until [Service.Run].
func New(config Config) *Service {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment
	}
	return &Service{config: config, endpoints: map[string]*endpoint{}}
}

// Run delivers, whenever this node is on duty, until ctx ends or the hub stops.
// End ctx and wait for Run before closing the hub, so that the last answers are stored.
func (s *Service) Run(ctx context.Context) error {
	conn, err := s.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	var couriers sync.WaitGroup
	defer couriers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for {
		changed := s.config.Hub.Changed()
		var again <-chan time.Time
		if queues, err := conn.Queues(ctx); err == nil {
			s.follow(ctx, queues, &couriers)
			// Each look reads every queue, so let a run of changes share one.
			time.Sleep(min(time.Duration(len(queues))*restPerQueue, maxRest))
		} else {
			again = time.After(errorPause)
		}
		select {
		case <-changed:
		case <-again:
		case <-s.config.Hub.Done():
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// follow starts and stops couriers to match the queues.
func (s *Service) follow(ctx context.Context, queues []hub.QueueInfo, couriers *sync.WaitGroup) {
	onDuty := s.config.Hub.OnDuty()
	current := map[string]bool{}
	for _, q := range queues {
		if len(q.Settings.Webhook) == 0 {
			continue
		}
		current[q.Name] = true
		e, wanted := s.endpoint(q.Name), onDuty && !q.Paused
		if e.stop != nil && (!wanted || !sameDelivery(&e.settings, &q.Settings)) {
			e.stop()
			e.stop = nil
		}
		if e.stop == nil && wanted {
			s.start(ctx, q.Name, e, q.Settings, couriers)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for name, e := range s.endpoints {
		if !current[name] {
			if e.stop != nil {
				e.stop()
			}
			delete(s.endpoints, name)
		}
	}
}

func (s *Service) start(ctx context.Context, name string, e *endpoint, settings hub.QueueSettings, couriers *sync.WaitGroup) {
	ctx, cancel := context.WithCancel(ctx)
	predecessor, stopped := e.stopped, make(chan struct{})
	e.settings, e.stop, e.stopped = settings, cancel, stopped
	couriers.Go(func() {
		defer close(stopped)
		defer cancel()
		if predecessor != nil {
			<-predecessor
		}
		if err := s.deliver(ctx, name, e, settings); err != nil {
			e.journal.setError(err.Error())
			s.config.Logger.Error("webhook cannot run", "queue", name, "error", err)
		}
	})
}

func sameDelivery(a, b *hub.QueueSettings) bool {
	return bytes.Equal(a.Webhook, b.Webhook) && slices.Equal(a.Retry, b.Retry) && a.MaxAttempts == b.MaxAttempts
}

func (s *Service) endpoint(name string) *endpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.endpoints[name]
	if e == nil {
		e = new(endpoint)
		s.endpoints[name] = e
	}
	return e
}

// Statuses returns the status of every endpoint, by the name of its queue.
func (s *Service) Statuses() map[string]Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses := make(map[string]Status, len(s.endpoints))
	for name, e := range s.endpoints {
		statuses[name] = e.journal.status()
	}
	return statuses
}

func (s *Service) connect() (*hub.Conn, error) {
	return s.config.Hub.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "webhook", Internal: true})
}
