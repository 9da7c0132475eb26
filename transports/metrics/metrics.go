// Package metrics shows the hub to Prometheus.
//
// It does no work for each message: four histograms are updated once a frame,
// and all else is read at the scrape. No label holds a topic or a client.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

const prefix = "hubbub_"

// Config is where the figures come from.
type Config struct {
	Hub     *hub.Hub
	Frames  *Frames
	Version string
	// Adapters add their own figures to each scrape.
	Adapters []func(Report)
}

// Register adds GET /metrics, for admins.
func Register(router *rest.Router, config Config) {
	f := config.Frames
	lasting := prometheus.NewRegistry()
	lasting.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		f.commit, f.fsync, f.bytes, f.commits,
	)
	router.Admin("GET /metrics", func(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
		queues, err := c.Queues(r.Context())
		if err != nil {
			return err
		}
		current := prometheus.NewRegistry()
		current.MustRegister(scrape(func(report Report) {
			report.Gauge("build_info", "Always 1.", "version").Set(1, config.Version)
			report.hub(config.Hub)
			report.queues(queues)
			for _, add := range config.Adapters {
				add(report)
			}
		}))
		promhttp.HandlerFor(prometheus.Gatherers{lasting, current}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
		return nil
	})
}

// A scrape is a collector that declares its metrics as it reports them.
type scrape func(Report)

func (scrape) Describe(chan<- *prometheus.Desc)       {}
func (s scrape) Collect(out chan<- prometheus.Metric) { s(Report{out}) }

// A Report takes the figures of one scrape. It puts "hubbub_" before each name.
type Report struct{ out chan<- prometheus.Metric }

// A Family is the series of a [Report] that share a name.
type Family struct {
	out  chan<- prometheus.Metric
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// Gauge declares values that go up and down.
func (r Report) Gauge(name, help string, labels ...string) Family {
	return Family{r.out, prometheus.NewDesc(prefix+name, help, labels, nil), prometheus.GaugeValue}
}

// Counter declares values that only grow.
func (r Report) Counter(name, help string, labels ...string) Family {
	return Family{r.out, prometheus.NewDesc(prefix+name, help, labels, nil), prometheus.CounterValue}
}

// Set reports one series.
func (f Family) Set(value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(f.desc, f.kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(f.desc, err) // fails the scrape, and not the hub
	}
	f.out <- metric
}

// SetBool reports a series that is 1 or 0.
func (f Family) SetBool(value bool, labels ...string) {
	if value {
		f.Set(1, labels...)
	} else {
		f.Set(0, labels...)
	}
}
