package server

import (
	"net/http"
	"net/http/pprof"

	"github.com/hubbub-mq/hubbub/hub"
)

// servePprof leaves out the command line, which may hold secrets.
func servePprof(w http.ResponseWriter, r *http.Request, _ *hub.Conn) error {
	switch r.PathValue("name") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
	return nil
}
