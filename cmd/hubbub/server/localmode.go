package server

import (
	"context"
	"math"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
)

// endLocalMode waits for the first key, and then disconnects those who came in
// without one. They would otherwise stay admins for as long as they liked.
func (s *Server) endLocalMode(ctx context.Context) error {
	for changed := s.hub.Changed(); s.auth.LocalMode(); changed = s.hub.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
	s.config.Logger.Warn("local mode has ended with the first key: every client now needs a credential")
	conn, err := s.hub.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "server", Internal: true})
	if err != nil {
		return err
	}
	defer conn.Close()
	clients, err := conn.Clients(hub.ClientQuery{Limit: math.MaxInt})
	for _, client := range clients {
		// A plain request ends by itself, and one of them is still to show the key.
		if client.Name == "" && client.RemoteAddr != "" && client.Protocol != "http" {
			_ = conn.DisconnectClient(client.ID) // it may have left already
		}
	}
	return err
}
