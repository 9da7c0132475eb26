package server

import (
	"context"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/store"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/egress"
	"github.com/hubbub-mq/hubbub/transports/httpapi"
	"github.com/hubbub-mq/hubbub/transports/metrics"
	"github.com/hubbub-mq/hubbub/transports/mqtt"
	"github.com/hubbub-mq/hubbub/transports/rest"
	"github.com/hubbub-mq/hubbub/transports/webhook"
	"github.com/hubbub-mq/hubbub/transports/websocket"
	"github.com/hubbub-mq/hubbub/web"
)

// assemble opens the hub on a store and wires in every adapter. It opens no
// port and starts no worker, so that a check of the configuration can use it too.
func (s *Server) assemble(ctx context.Context, st store.Store, peers store.Peers) (err error) {
	c := &s.config
	core, frames := c.hub(st, peers), metrics.NewFrames()
	input, err := newPoller()
	if err != nil {
		return err
	}
	s.onClose(input.close)
	core.OnFrame, core.AwaitInput = frames.Observe, input.wait
	if s.hub, err = hub.Open(ctx, core); err != nil {
		return err
	}
	s.onClose(func() { s.fail("closing the hub", s.hub.Close()) })
	s.lobby = newLobby(c.MaxStrangers, c.Logger)
	logins := c.access()
	logins.OnLogin = s.lobby.admit
	if s.auth, err = access.NewAuthenticator(s.life, logins, s.hub); err != nil {
		return err
	}
	allowed, err := egress.ParseAllowed(c.AllowDestinations)
	if err != nil {
		return err
	}
	destinations := egress.Destinations{Allow: allowed, LocalMode: s.auth.LocalMode}

	s.router = rest.NewRouter(rest.Config{Hub: s.hub, Auth: s.auth, Logger: c.Logger, Origins: c.AllowOrigins})
	if s.mqtt, err = mqtt.New(mqtt.Config{Hub: s.hub, Auth: s.auth, Logger: c.Logger, Version: Version(), Node: c.Node, Settings: c.mqtt()}); err != nil {
		return err
	}
	s.router.Public("GET /mqtt", s.mqtt)
	webhooks := webhook.New(webhook.Config{Hub: s.hub, Destinations: destinations, Logger: c.Logger})
	webhooks.Register(s.router)
	bridges := bridge.New(bridge.Config{Hub: s.hub, Destinations: destinations, Everyone: logins.Everyone, Logger: c.Logger})
	bridges.Register(s.router)
	api := httpapi.Register(s.router, httpapi.Config{Hub: s.hub, Webhooks: webhooks, Version: Version(), Frames: frames.Totals})
	sockets := websocket.Register(s.router, websocket.Config{Hub: s.hub, Auth: s.auth, AuthTimeout: time.Duration(c.HandshakeTimeout)})
	s.router.Public("GET /hubbub.js", web.Client())
	s.router.Public("GET /{$}", web.Console())
	s.router.Public("GET /console/", web.Console())
	metrics.Register(s.router, metrics.Config{Hub: s.hub, Frames: frames, Version: Version(), Adapters: []func(metrics.Report){webhooks.Report, bridges.Report}})
	s.router.Admin("GET /debug/pprof/{name...}", servePprof, "seconds", "debug", "gc")

	s.workers = map[string]func(context.Context) error{
		"hub":      s.watchHub,
		"webhooks": webhooks.Run,
		"bridges":  bridges.Run,
	}
	if s.auth.LocalMode() {
		s.workers["local mode"] = s.endLocalMode
	}
	s.closeAdapters = sync.OnceFunc(func() {
		api.Close()
		sockets.Close()
		bridges.Close()
		s.mqtt.Close()
	})
	s.onClose(s.closeAdapters)
	return nil
}

// watchHub makes a failure of the core a failure of the server.
func (s *Server) watchHub(ctx context.Context) error {
	select {
	case <-s.hub.Done():
		return s.hub.Err()
	case <-ctx.Done():
		return nil
	}
}
