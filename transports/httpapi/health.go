package httpapi

import (
	"net/http"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

func (a *API) running() bool {
	select {
	case <-a.config.Hub.Done():
		return false
	default:
		return true
	}
}

func (a *API) ready() bool { return a.config.Hub.Ready() && a.stopping.Err() == nil }

func probe(healthy func() bool, otherwise string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if healthy() {
			rest.Write(w, http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
		} else {
			rest.WriteProblem(w, rest.NewProblem(http.StatusServiceUnavailable, code.Unavailable.Errorf("%s", otherwise)))
		}
	})
}
