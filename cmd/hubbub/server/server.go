// Package server puts a whole hub together: the store, the core, the adapters
// and their listeners. `hubbub serve` is [Start] and [Server.Close], and any Go
// program can call them too.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"

	"github.com/hubbub-mq/hubbub/durability"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/mqtt"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// A Server is a running hub. It is safe for concurrent use.
type Server struct {
	config    Config
	hub       *hub.Hub
	auth      *access.Authenticator
	lobby     *lobby
	router    *rest.Router
	mqtt      *mqtt.Server
	listeners map[string]net.Listener // by scheme

	workers       map[string]func(context.Context) error // by name; they run once the hub is configured
	closeAdapters func()                                 // ends their connections; may be called twice

	life    context.Context // ends when a part fails, with that as its cause, or on Close
	end     context.CancelCauseFunc
	running sync.WaitGroup
	undo    []func() // Close runs them last to first
	close   func() error
}

// Start returns once the hub has recovered its store and is listening. Ending
// ctx gives up on starting; after that, only [Server.Close] stops the hub.
// The error for a bad setting is [Mistakes].
func Start(ctx context.Context, config Config) (*Server, error) {
	if err := config.Check(ctx); err != nil {
		return nil, err
	}
	s := newServer(config)
	if err := s.start(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func newServer(config Config) *Server {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{config: config, listeners: map[string]net.Listener{}}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.close = sync.OnceValue(s.stop)
	return s
}

func (s *Server) start(ctx context.Context) error {
	store, err := durability.Open(ctx, s.config.store())
	if err != nil {
		return err
	}
	s.onClose(func() { s.fail("closing the store", store.Close()) })
	if err := s.assemble(ctx, store, store.Peers()); err != nil {
		return err
	}
	s.serveStore(store)
	if err := s.checkExposure(); err != nil {
		return err
	}
	if err := s.declare(ctx).orNil(); err != nil {
		return err
	}
	if !s.auth.AdmitsAdmin() {
		s.config.Logger.Warn("no credential is an admin's, so only the configuration file can change queues; set admin-token to mend that")
	}
	for name, worker := range s.workers {
		s.work(name, worker)
	}
	return s.listen(ctx)
}

// work starts a part that Close stops, and waits for, before what was started
// earlier. So a worker's last results still reach the hub and the store.
func (s *Server) work(part string, f func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.fail(part, f(ctx)) })
	s.onClose(func() {
		cancel()
		running.Wait()
	})
}

// Hub returns the core, on which a program in the same process can make
// connections with no network in between.
func (s *Server) Hub() *hub.Hub { return s.hub }

// Routes lists the patterns that the HTTP port serves.
func (s *Server) Routes() []string { return s.router.Patterns() }

// LocalMode reports whether the hub has no credentials, and is open to its machine alone.
func (s *Server) LocalMode() bool { return s.auth.LocalMode() }

// Done is closed when the hub has failed or was closed. Close then says why.
func (s *Server) Done() <-chan struct{} { return s.life.Done() }

// Close disconnects the clients, stores what is under way and releases the
// data directory. It returns the first failure since the start, if there was one.
func (s *Server) Close() error { return s.close() }

func (s *Server) stop() error {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
	s.running.Wait()
	s.end(errClosed)
	if cause := context.Cause(s.life); !errors.Is(cause, errClosed) {
		return cause
	}
	return nil
}

var errClosed = errors.New("closed")

func (s *Server) onClose(undo func()) { s.undo = append(s.undo, undo) }

// run starts a part that ends by itself during Close.
func (s *Server) run(part string, f func() error) {
	s.running.Go(func() { s.fail(part, f()) })
}

func (s *Server) fail(part string, err error) {
	if err != nil {
		s.end(fmt.Errorf("%s: %w", part, err))
	}
}
