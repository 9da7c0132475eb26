// Package bridge stores and forwards messages between this hub and another, or
// an MQTT or AMQP broker.
//
// A bridge is a record of settings and a queue. The queue takes messages whether
// or not the far side can be reached, and this package keeps a link up to drain it.
// So an outage costs only disk, and a restart loses only the counts in the status.
package bridge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/bridge/amqplink"
	"github.com/hubbub-mq/hubbub/transports/bridge/hublink"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/bridge/mqttlink"
	"github.com/hubbub-mq/hubbub/transports/egress"
)

// recordKind is the kind of the records that hold bridges' settings.
const recordKind = "bridge"

type (
	// Settings is the body of PUT /v1/bridges/{name}.
	Settings = link.Settings
	// Status is what this node has seen of a bridge since it started.
	Status = link.Status
)

// links has, for each kind, what runs one link and returns why it ended.
var links = map[link.Kind]func(context.Context, *link.Bridge) error{
	link.Hub: hublink.Run, link.MQTT: mqttlink.Run, link.AMQP: amqplink.Run,
}

// Config is what a [Service] needs.
type Config struct {
	Hub          *hub.Hub
	Destinations egress.Destinations
	Logger       *slog.Logger
	// Everyone has the deny rules that bind admins too, and so the bridges that they make.
	Everyone access.Grants
	// Proxy chooses the proxy for a link to another hub. The default follows HTTPS_PROXY and its like.
	Proxy func(*http.Request) (*url.URL, error)
}

// A Service runs a hub's bridges, and takes those of other hubs. It is safe for concurrent use.
type Service struct {
	config   Config
	acceptor *hublink.Acceptor

	mu      sync.Mutex
	runners map[string]*runner // only Run changes it
}

// A runner keeps up one bridge with one set of settings.
type runner struct {
	record  []byte
	onDuty  bool
	journal *link.Journal
	stop    func() // and wait
}

// New returns a service that dials nobody until [Service.Run].
func New(c Config) *Service {
	if c.Logger = cmp.Or(c.Logger, slog.Default()); c.Proxy == nil {
		c.Proxy = http.ProxyFromEnvironment
	}
	return &Service{config: c, acceptor: hublink.NewAcceptor(c.Hub, c.Logger), runners: map[string]*runner{}}
}

// Close ends the links that other hubs have dialled. Call it before closing the hub.
func (s *Service) Close() { s.acceptor.Close() }

// Run keeps the bridges up, whenever this node is on duty, until ctx ends or the hub stops.
func (s *Service) Run(ctx context.Context) error {
	h := s.config.Hub
	defer s.follow(ctx, nil)
	for {
		changed := h.Changed()
		s.follow(ctx, h.Records(recordKind))
		select {
		case <-changed:
		case <-h.Done():
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// follow starts and stops runners to match the records.
func (s *Service) follow(ctx context.Context, records []hub.Record) {
	onDuty := s.config.Hub.OnDuty()
	current := make(map[string]*runner, len(records))
	for _, record := range records {
		r := s.runners[record.Name]
		if r == nil {
			r = &runner{journal: &link.Journal{Logger: s.config.Logger.With("bridge", record.Name)}, stop: func() {}}
		}
		if current[record.Name] = r; r.onDuty != onDuty || !bytes.Equal(r.record, record.Value) {
			r.stop()
			r.record, r.onDuty = record.Value, onDuty
			s.start(ctx, record.Name, r)
		}
	}
	s.mu.Lock()
	former := s.runners
	s.runners = current
	s.mu.Unlock()
	for name, r := range former {
		if current[name] == nil {
			r.stop()
		}
	}
}

func (s *Service) start(ctx context.Context, name string, r *runner) {
	if !r.onDuty {
		r.journal.Enter(link.Standby)
		return
	}
	r.journal.Enter(link.Connecting)
	b := link.New(s.config.Hub, name, settingsOf(r.record), link.Network{Destinations: s.config.Destinations, Proxy: s.config.Proxy}, r.journal)
	b.Rights.Grants = s.config.Everyone
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { keepUp(ctx, b) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

func settingsOf(record []byte) (s Settings) {
	_ = json.Unmarshal(record, &s) // put wrote it
	return s
}

// keepUp makes one link after another until ctx ends.
func keepUp(ctx context.Context, b *link.Bridge) {
	var breaker egress.Breaker
	for {
		err := links[b.Kind()](ctx, b)
		if ctx.Err() != nil {
			return
		}
		if b.Journal.Status().State == link.Connected {
			breaker.Succeeded("")
		}
		b.Journal.Failed(err)
		breaker.Trip(time.Now())
		// At random, so that a hub that comes back is not met by all its sites at once.
		half := max(time.Until(breaker.ProbeAt())/2, time.Millisecond)
		if link.Sleep(ctx, half/2+rand.N(half)) != nil {
			return
		}
	}
}

func (s *Service) status(name string) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.runners[name]; r != nil {
		return r.journal.Status()
	}
	return Status{State: link.Connecting}
}
