package load

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

var webhookRows = []Row{
	{
		Name: "webhook", About: "100,000 waiting messages to one endpoint, 16 requests at a time",
		Setup:    Setup{Private: true},
		Entrants: []Entrant{{Hubbub, "signed", webhookBacklog}, {BareHTTP, "bare loop", bareBacklog}},
	},
	{
		Name: "webhook-hanging", About: "one publisher to 900 endpoints, beside 100 that never answer",
		Setup:    Setup{Private: true},
		Entrants: []Entrant{{Hubbub, "100 hanging", endpoints(true)}, {Hubbub, "none hanging", endpoints(false)}},
	},
}

const (
	webhookConcurrency = 16 // hubbub's default
	webhookMessages    = 100_000
)

// Requests overlap, so a webhook keeps order only per key.
var toWebhook = shape{publishers: 1, subscribers: 1, inFlight: 1000, unordered: true}

func webhookBacklog(t *trial) error {
	f, err := storeAll(t, protocol{prepare: queue{}.create, publish: qos1.publish}, toWebhook, t.scaled(webhookMessages))
	if err != nil {
		return err
	}
	return f.deliver(t, func(url string) error {
		_, err := t.call("PUT", "/v1/queues/"+t.name, webhookQueue(t, url))
		return err
	})
}

func bareBacklog(t *trial) error {
	f, err := newFlow(t, protocol{}, toWebhook)
	if err != nil {
		return err
	}
	n := t.scaled(webhookMessages)
	f.senders[0].sent.Store(int64(n))
	return f.deliver(t, func(url string) error {
		_, err := t.call("POST", fmt.Sprintf("/?url=%s&count=%d&size=%d", url, n, t.Size), "")
		return err
	})
}

// deliver measures how fast a flow's stored messages reach an endpoint, once start has named it.
func (f *flow) deliver(t *trial, start func(url string) error) error {
	url, err := t.endpoint(f.listener(0, t.Size))
	if err != nil {
		return err
	}
	return t.throughput(func() (int, error) {
		if err := start(url); err != nil {
			return 0, err
		}
		_, err := f.send(t, 0)
		return f.tally().arrived, err
	})
}

func webhookQueue(t *trial, url string) string {
	return fmt.Sprintf(`{"topics":["%s/#"],"webhook":{"url":%q}}`, t.name, url)
}

func endpoints(someHang bool) job {
	return func(t *trial) error {
		all := t.clients(1000)
		// One in flight keeps the connections to all endpoints within a usual limit on open files.
		f, err := newFlow(t, qos1, shape{layout: broadcast, publishers: 1, subscribers: all - all/10, inFlight: 1, unordered: true})
		if err != nil {
			return err
		}
		if !someHang {
			all = f.subscribers
		}
		for i := range all {
			see := func([]byte) error { <-t.ctx.Done(); return t.ctx.Err() }
			if i < f.subscribers {
				see = f.listener(i, t.Size)
			}
			url, err := t.endpoint(see)
			if err != nil {
				return err
			}
			if err := t.create("/v1/queues/"+t.clientID("w", i), webhookQueue(t, url)); err != nil {
				return err
			}
		}
		if err := f.connectPublishers(t); err != nil {
			return err
		}
		return f.measureRate(t)
	}
}

// endpoint serves a webhook receiver on a loopback port of its own, and returns its URL.
func (t *trial) endpoint(see func(body []byte) error) (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	t.own(listener)
	t.repeat(func() error {
		socket, err := listener.AcceptTCP()
		if err != nil {
			return err
		}
		l := &link{ReadWriter: socket, socket: socket}
		t.own(l)
		t.tasks.Go(func() {
			if err := l.receiveWebhooks(see); err != nil && t.ctx.Err() == nil {
				t.fail(err)
			}
		})
		return nil
	})
	return "http://" + listener.Addr().String(), nil
}

// receiveWebhooks answers requests until see objects, or the sender hangs up, which it may.
func (l *link) receiveWebhooks(see func(body []byte) error) error {
	defer l.Close()
	for {
		h, err := l.head()
		if err != nil {
			return nil
		}
		body, err := l.take(h.length)
		if err != nil {
			return nil
		}
		if err := see(body); err != nil {
			return err
		}
		l.replies = append(l.replies, "HTTP/1.1 204 No Content\r\n\r\n"...)
	}
}

// BareSender is what a webhook's rate is held against: on request, it posts numbered bodies
// with net/http, and stores, signs and retries nothing.
func BareSender(w http.ResponseWriter, r *http.Request) {
	count, _ := strconv.Atoi(r.FormValue("count"))
	size, _ := strconv.Atoi(r.FormValue("size"))
	url := r.FormValue("url")
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: webhookConcurrency}}
	var next atomic.Int64
	var group errgroup.Group
	for range webhookConcurrency {
		group.Go(func() error {
			for n := int(next.Add(1)); n <= count; n = int(next.Add(1)) {
				body := newBody(max(minBodyBytes, size), 0)
				setNumber(body, n-1)
				response, err := client.Post(url, "text/plain", bytes.NewReader(body))
				if err != nil {
					return err
				}
				_ = response.Body.Close()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}
