// Package gateway is the HTTP API: the guards, the model lists, the status page,
// and the one pipeline that serves Chat Completions, Responses and Messages.
// Programs run it through package service.
package gateway

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/chat"
	"github.com/xadapter/x-adapter/gateway/internal/wire/messages"
	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/internal/statuspage"
	"github.com/xadapter/x-adapter/providers"
)

// Gateway is an http.Handler. When a request's context is cancelled with a
// *providers.Error as the cause, the client gets that error.
type Gateway struct {
	log     *slog.Logger
	metrics *metrics.Metrics
	page    *statuspage.Page
	router  chi.Router
	history history
	chains  chainState
	sockets sockets
	bodies  sync.Pool
	load    load
	// decoding has a place for each large body that may be decoded at once.
	decoding chan struct{}

	guardRefusals, otherRefusals *refusalLog

	chat, messages, responses *wire.Codec

	mu sync.RWMutex
	// current is the one place that holds the providers in force.
	current *snapshot
}

// snapshot is what one configuration serves with: providers, or the reason for having none.
type snapshot struct {
	set      *catalog.Set
	outage   *providers.Error
	requests sync.WaitGroup
}

// config returns the defaults during an outage.
func (s *snapshot) config() *config.Config {
	if s.set == nil {
		return config.Defaults()
	}
	return s.set.Config
}

// New returns a gateway that answers 503 until Use is called.
func New(log *slog.Logger, m *metrics.Metrics, page *statuspage.Page) *Gateway {
	g := &Gateway{log: log, metrics: m, page: page, router: chi.NewRouter(), decoding: make(chan struct{}, maxDecoding)}
	g.Refuse(&providers.Error{Code: "starting", Message: "x-adapter is starting"})
	if m != nil { // a program outside this module cannot make one
		m.TrackProviders(g.Borrow)
	}

	g.guardRefusals = newRefusalLog()
	g.otherRefusals = newRefusalLog()
	g.chat = chat.Codec()
	g.messages = messages.Codec()
	g.responses = responses.Codec()

	r := g.router
	r.Use(middleware.GetHead, middleware.StripSlashes)
	r.Get("/health", g.probe(g.health))
	r.Get("/metrics", g.probe(func(x *exchange) error { g.metrics.Handler.ServeHTTP(x.w, x.r); return nil }))
	r.Get("/api/hello", g.probe(func(*exchange) error { return nil })) // Claude Code, at start

	r.Get("/v1/providers", g.api(nil, listProviders))
	r.Get("/v1/models", g.api(nil, g.listModels))
	r.Get("/v1/models/*", g.api(nil, getModel))
	r.Post("/v1/chat/completions", g.api(g.chat, g.serveGeneration))
	r.Post("/v1/messages", g.api(g.messages, g.serveGeneration))
	r.Post("/v1/messages/count_tokens", g.api(nil, g.countTokens))
	for _, path := range []string{"/v1/responses", "/responses"} {
		r.Post(path, g.api(g.responses, g.serveGeneration))
		r.Get(path, g.serveSocket)
		g.routeResponses(r, path)
	}
	g.routePage(r)
	r.NotFound(g.api(nil, refuseRoute))
	r.MethodNotAllowed(g.orPreflight(g.api(nil, g.refuseMethod)))
	return g
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.router.ServeHTTP(w, r) }

// Use serves new requests from set. The function that it returns waits for all
// that still use the earlier set, after which that set can be closed.
func (g *Gateway) Use(set *catalog.Set) (wait func()) {
	g.metrics.Applied(set)
	return g.replace(&snapshot{set: set})
}

// Refuse answers new requests with 503 and the reason, and returns as Use does.
func (g *Gateway) Refuse(reason *providers.Error) (wait func()) {
	outage := *reason
	outage.Status = http.StatusServiceUnavailable
	return g.replace(&snapshot{outage: &outage})
}

// Borrow returns the set in use, or nil if there is none. Like a request, the
// caller is waited for when the set is replaced, until it calls done.
func (g *Gateway) Borrow() (set *catalog.Set, done func()) {
	now := g.enter()
	return now.set, now.requests.Done
}

func (g *Gateway) replace(next *snapshot) (wait func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	previous := cmp.Or(g.current, &snapshot{})
	g.current = next
	return previous.requests.Wait
}

func (g *Gateway) enter() *snapshot {
	g.mu.RLock()
	defer g.mu.RUnlock()
	g.current.requests.Add(1)
	return g.current
}

// codecAt returns the codec whose form of error is used at a path, even one that has no route.
func (g *Gateway) codecAt(path string) *wire.Codec {
	if strings.HasPrefix(path, "/v1/messages") {
		return g.messages
	}
	return g.chat
}
