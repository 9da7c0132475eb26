package server

import (
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hubbub-mq/hubbub/hub"
)

// registerDiagnostics shows admins where the process spends its time and memory.
func (s *Server) registerDiagnostics() {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(
			prometheus.GaugeOpts{Name: "hubbub_state_bytes", Help: "Memory that counts against --max-state."},
			func() float64 { return float64(s.hub.Stats().StateBytes) }),
	)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /metrics":               promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP,
		"GET /debug/pprof/{name...}": servePprof,
	} {
		s.router.Admin(pattern, func(w http.ResponseWriter, r *http.Request, _ *hub.Conn) error {
			handler(w, r)
			return nil
		}, "seconds", "debug", "gc")
	}
}

// servePprof leaves out the command line, which may hold secrets.
func servePprof(w http.ResponseWriter, r *http.Request) {
	switch r.PathValue("name") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
}
