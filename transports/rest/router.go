// Package rest is what all routes of the hub's HTTP port have in common: who
// may connect, who is asking, strict requests, and errors that say what to do.
//
// Adapters register their routes on one [Router]. It logs no query string and
// no header, since those carry tokens.
package rest

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rs/cors"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const apiPrefix = "/v1/"

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodOptions}

// Config is what a [Router] needs.
type Config struct {
	Hub    *hub.Hub
	Auth   *access.Authenticator
	Logger *slog.Logger
	// Origins are the other sites whose pages may call the hub, each with at
	// most one "*". Empty means any, since a page still needs a token.
	Origins []string
}

// A HandlerFunc answers a request on behalf of c, which is closed afterwards.
// It returns an error only if it has written nothing.
type HandlerFunc func(w http.ResponseWriter, r *http.Request, c *hub.Conn) error

// A Router is the handler of the HTTP port. Register every route before serving.
//
// It times bodies and answers itself, so that streams can last: give the
// [http.Server] no ReadTimeout or WriteTimeout.
type Router struct {
	config   Config
	cors     *cors.Cors
	api      http.ServeMux // under apiPrefix
	site     http.ServeMux // the rest, where a page may take "/" for itself
	patterns []string
}

// NewRouter returns a router without routes.
func NewRouter(config Config) *Router {
	if config.Logger == nil {
		config.Logger = slog.Default()
	}
	rt := &Router{config: config, cors: cors.New(cors.Options{
		AllowedOrigins: config.Origins,
		AllowedMethods: methods,
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Retry-After"},
		MaxAge:         int(2 * time.Hour / time.Second),
	})}
	rt.api.HandleFunc(apiPrefix, rt.noRoute)
	return rt
}

// Handle registers a route that needs an identity, under a pattern of
// [http.ServeMux]. It refuses query parameters other than those named.
func (rt *Router) Handle(pattern string, handle HandlerFunc, params ...string) {
	rt.Identified(pattern, func(w http.ResponseWriter, r *http.Request, id *access.Identity) error {
		c, err := rt.config.Hub.Connect(hub.ConnOptions{Identity: id, Protocol: "http", RemoteAddr: r.RemoteAddr, ReadsOnly: r.Method == http.MethodGet})
		if err != nil {
			return err
		}
		defer c.Close()
		return handle(w, r, c)
	}, params...)
}

// Admin is [Router.Handle] for a route that only an admin may use.
func (rt *Router) Admin(pattern string, handle HandlerFunc, params ...string) {
	rt.Handle(pattern, func(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
		if !c.Identity().Admin {
			return code.Forbidden.Errorf("only an admin may do this; use the admin token or an admin's key")
		}
		return handle(w, r, c)
	}, params...)
}

// Identified is [Router.Handle] for a route that makes its own connection to the hub, or needs none.
func (rt *Router) Identified(pattern string, handle func(http.ResponseWriter, *http.Request, *access.Identity) error, params ...string) {
	rt.Public(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, err := rt.Authenticate(r)
		if err == nil {
			err = checkParams(r, params)
		}
		if err == nil {
			err = handle(w, r, id)
		}
		if err != nil {
			rt.Fail(w, r, err)
		}
	}))
}

// Public registers a route that needs no credential, or checks its own. The
// rules of local mode and of [Config.Origins] still apply.
func (rt *Router) Public(pattern string, handler http.Handler) {
	rt.patterns = append(rt.patterns, pattern)
	mux := rt.muxFor(pattern[strings.Index(pattern, "/"):])
	mux.Handle(pattern, handler)
	if strings.HasSuffix(pattern, "...}") {
		// The mux would redirect a path that leaves out the last slash.
		mux.Handle(pattern[:strings.LastIndex(pattern, "/")], handler)
	}
}

// Patterns lists the registered routes, sorted.
func (rt *Router) Patterns() []string { return slices.Sorted(slices.Values(rt.patterns)) }

func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		// The server lifts this deadline at the end of the body.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := rt.admit(r); err != nil {
		rt.Fail(w, r, err)
		return
	}
	mux := rt.muxFor(r.URL.Path)
	if mux == &rt.api {
		w.Header().Set("Cache-Control", "no-store")
		r = protectPath(r)
	}
	rt.cors.ServeHTTP(w, r, mux.ServeHTTP)
}

func (rt *Router) muxFor(path string) *http.ServeMux {
	if strings.HasPrefix(path, apiPrefix) {
		return &rt.api
	}
	return &rt.site
}

var pathProtector = strings.NewReplacer("/", "%2F", ".", "%2E")

// protectPath hides from the mux what it would clean away and redirect.
// In a topic, empty levels and dots are as good as any others.
func protectPath(r *http.Request) *http.Request {
	path := r.URL.EscapedPath()
	if !strings.Contains(path, "//") && !strings.Contains(path, "/.") {
		return r
	}
	kept := len(apiPrefix)
	if collection, _, found := strings.Cut(path[kept:], "/"); found && strings.Trim(collection, ".") != "" {
		kept += len(collection) + 1
	}
	r = r.Clone(r.Context())
	r.URL.RawPath = path[:kept] + pathProtector.Replace(path[kept:])
	return r
}

func (rt *Router) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range methods {
		if _, pattern := rt.api.Handler(&http.Request{Method: method, URL: r.URL}); pattern != apiPrefix {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		rt.Fail(w, r, code.NotFound.Errorf("there is no route %.200q; GET /v1/openapi.json lists them", r.URL.Path))
		return
	}
	allow := strings.Join(allowed, ", ")
	w.Header().Set("Allow", allow)
	WriteProblem(w, NewProblem(http.StatusMethodNotAllowed, code.BadRequest.Errorf("this route takes %s, not %.20s", allow, r.Method)))
}
