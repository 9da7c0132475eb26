// Package httpapi is the hub over plain HTTP: publishing, queues, server-sent
// events, history and administration. It only translates; the rules are the hub's.
package httpapi

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

var errStopping = code.Unavailable.Errorf("the hub is stopping; try again in a moment")

// Webhooks gives meaning to the "webhook" object in a queue's settings.
type Webhooks interface {
	// Prepare checks raw and stores it in s. Previous is what the queue had
	// stored, if anything. The fields of shownOnce go into this answer alone.
	Prepare(raw, previous []byte, s *hub.QueueSettings) (shownOnce any, err error)
	// Describe returns what may be listed of a stored webhook: no secrets.
	Describe(name string, stored []byte) any
}

// Config is what the API needs.
type Config struct {
	Hub      *hub.Hub
	Webhooks Webhooks // nil refuses queues that have one
	Version  string
	// Frames, if set, gives the status its commit latency.
	Frames func() envelope.Frames
	// KeepAlive is the time between comments on an event stream. Zero means
	// 15 s, well within the minute after which proxies give up.
	KeepAlive time.Duration
}

// An API is the routes of one hub.
type API struct {
	config   Config
	started  time.Time
	stopping context.Context

	mu      sync.Mutex // orders stop against adding to streams
	stop    context.CancelCauseFunc
	streams sync.WaitGroup // those that the HTTP server has handed over
}

// Register adds the API's routes to router. openapi.yaml describes each.
func Register(router *rest.Router, config Config) *API {
	if config.KeepAlive == 0 {
		config.KeepAlive = 15 * time.Second
	}
	a := &API{config: config, started: time.Now().UTC()}
	a.stopping, a.stop = context.WithCancelCause(context.Background())

	publishParams := slices.Concat(messageParams, []string{"topic", "reply_to", "retain"})
	router.Handle("POST /v1/topics/{topic...}", a.publish, publishParams...)
	router.Identified("OPTIONS /v1/topics/{topic...}", allowEvents, publishParams...) // senders ask at the URL that they will post to
	router.Handle("POST /v1/request/{topic...}", a.request, slices.Concat(messageParams, []string{"topic", "timeout"})...)
	router.Handle("POST /v1/commit", commit)

	router.Identified("GET /v1/topics/{topic...}", a.subscribe, "topic", "after", "latest_only", "presence", "name", "info")
	router.Handle("GET /v1/history/{topic...}", history, "topic", "after", "before", "since", "last", "limit")
	router.Handle("GET /v1/retained/{topic...}", retained, "topic", "limit")
	router.Handle("GET /v1/presence/{topic...}", presence, "topic")
	router.Handle("GET /v1/cursor", a.cursor)

	router.Handle("GET /v1/queues", a.listQueues)
	router.Handle("GET /v1/queues/{name}", a.getQueue)
	router.Admin("PUT /v1/queues/{name}", a.putQueue)
	router.Admin("DELETE /v1/queues/{name}", act((*hub.Conn).DeleteQueue))
	router.Admin("POST /v1/queues/{name}/pause", pause(true))
	router.Admin("POST /v1/queues/{name}/resume", pause(false))
	router.Admin("POST /v1/queues/{name}/purge", purge)
	router.Admin("POST /v1/queues/{name}/rewind", rewind)
	router.Admin("POST /v1/queues/{name}/redrive", redrive)

	router.Handle("POST /v1/queues/{name}/messages", a.send, slices.Concat(messageParams, []string{"reply_to"})...)
	router.Handle("GET /v1/queues/{name}/messages", peek, "after", "limit")
	router.Handle("POST /v1/queues/{name}/receive", a.receive, "max", "wait", "lease")
	router.Handle("POST /v1/ack", settle(hub.Ack))
	router.Handle("POST /v1/release", settle(hub.Release))
	router.Handle("POST /v1/extend", settle(hub.Extend))
	router.Handle("POST /v1/reject", settle(hub.Reject))

	router.Handle("GET /v1/channels", listChannels)
	router.Handle("GET /v1/channels/{name}", getChannel)
	router.Admin("PUT /v1/channels/{name}", putChannel)
	router.Admin("DELETE /v1/channels/{name}", act((*hub.Conn).DeleteChannel))
	router.Handle("GET /v1/asyncapi.json", a.asyncAPI)

	keys := keys{router.Auth()}
	router.Handle("GET /v1/whoami", keys.whoAmI)
	router.Admin("GET /v1/keys", keys.list)
	router.Admin("PUT /v1/keys/{name}", keys.put)
	router.Admin("DELETE /v1/keys/{name}", act(keys.delete))

	router.Admin("GET /v1/clients", listClients, "queue", "search", "after", "limit")
	router.Admin("DELETE /v1/clients/{id}", disconnectClient)
	router.Admin("GET /v1/sessions", listSessions, "search", "after", "limit")
	router.Admin("DELETE /v1/sessions/{name}", act((*hub.Conn).DeleteSession))
	router.Admin("POST /v1/sessions/{name}/disconnect", act((*hub.Conn).DisconnectSession))

	router.Admin("GET /v1/status", a.status)
	router.Admin("GET /v1/tree", topicTree, "prefix", "search", "after", "limit")
	router.Admin("GET /v1/messages", findMessage, "id")

	router.Public("GET /v1/openapi.json", openAPI(router, config.Version))
	router.Public("GET /healthz", probe(a.running, "the hub has stopped; its log says why"))
	router.Public("GET /readyz", probe(a.ready, "the hub cannot commit at present"))
	return a
}

// Close ends event streams and long polls. Call it before [http.Server.Shutdown],
// which would wait for some of them and knows nothing of the others.
func (a *API) Close() {
	a.mu.Lock()
	a.stop(errStopping)
	a.mu.Unlock()
	a.streams.Wait()
}

// waiting runs wait, which may take long, under a context that Close ends.
func waiting[T any](ctx context.Context, a *API, wait func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.stopping, cancel)()
	result, err := wait(ctx)
	if err != nil && a.stopping.Err() != nil {
		err = errStopping
	}
	return result, err
}

// act returns the handler of a request that names a thing and has nothing to report.
func act(do func(c *hub.Conn, ctx context.Context, name string) error) rest.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
		if err := readNothing(r); err != nil {
			return err
		}
		if err := do(c, r.Context(), r.PathValue("name")); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
}

// readNothing refuses a body whose sender expects it to matter. Reading to the
// end is also what lets the server notice that a client has gone.
func readNothing(r *http.Request) error {
	if r.ContentLength != 0 && rest.ReadJSON(r, &struct{}{}) != nil {
		return code.BadRequest.Errorf("this request takes no body; options go in the query")
	}
	return nil
}
