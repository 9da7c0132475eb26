package server

import (
	"context"
	"net/http"
	"time"

	"github.com/hubbub-mq/hubbub/durability"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

const (
	// backupStall is how long a backup, which holds off purges, waits for its reader.
	backupStall = time.Minute
	// statusWait is how long a request for the cluster's status waits for a leader.
	statusWait = 3 * time.Second
)

// ClusterStatus is the answer to GET /v1/cluster. A single node lists no nodes.
type ClusterStatus struct {
	Node  string                  `json:"node,omitempty"` // the one that answered
	Nodes []durability.NodeStatus `json:"nodes"`
}

// serveStore adds the routes that need the real store.
func (s *Server) serveStore(store *durability.Store) {
	s.router.Admin("GET /v1/backup", func(w http.ResponseWriter, r *http.Request, _ *hub.Conn) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		out := &backupWriter{ResponseWriter: w}
		err := store.Backup(r.Context(), out)
		if err != nil && out.begun {
			s.config.Logger.Warn("a backup was cut short", "error", err)
			panic(http.ErrAbortHandler) // too late for a status, and it must not look whole
		} else if err != nil {
			return code.Unavailable.Errorf("could not take a backup: %v", err)
		}
		return http.NewResponseController(w).SetWriteDeadline(time.Time{})
	})
	s.router.Admin("GET /v1/cluster", func(w http.ResponseWriter, r *http.Request, _ *hub.Conn) error {
		ctx, cancel := context.WithTimeout(r.Context(), statusWait)
		defer cancel()
		nodes, err := store.Nodes(ctx)
		if err != nil {
			return code.Unavailable.Errorf("%v", err)
		}
		return rest.WriteJSON(w, http.StatusOK, ClusterStatus{Node: s.config.Node, Nodes: append([]durability.NodeStatus{}, nodes...)})
	})
}

type backupWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *backupWriter) Write(data []byte) (int, error) {
	w.begun = true
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(backupStall)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}
