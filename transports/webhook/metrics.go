package webhook

import "github.com/hubbub-mq/hubbub/transports/metrics"

// Report adds each endpoint's results and breaker to a scrape.
func (s *Service) Report(r metrics.Report) {
	requests := r.Counter("webhook_requests_total", "Requests that this node has sent to a webhook.", "queue", "outcome")
	open := r.Gauge("webhook_breaker_open", "1 while this node takes a webhook's endpoint to be down.", "queue")
	for name, status := range s.Statuses() {
		open.SetBool(status.Breaker == BreakerOpen, name)
		for outcome, n := range status.Requests {
			requests.Set(float64(n), name, string(outcome))
		}
	}
}
