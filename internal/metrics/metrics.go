// Package metrics holds the Prometheus series. No label takes a client's input:
// models are those of a catalog, and all else is a constant.
package metrics

import (
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/ledger"
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/providers"
)

// The limits that can end a stream, as the label "kind" names them.
const (
	FirstEvent  = "first_event"
	Idle        = "idle"
	MaxDuration = "max_duration"
)

// Why a log line was dropped, as the label "reason" names it.
const (
	ConsoleFailed   = "console"
	FileFailed      = "file"
	TooManyRefusals = "refusals"
)

// Metrics is one registry. It implements catalog.Observer.
type Metrics struct {
	// Handler serves /metrics.
	Handler       http.Handler
	ActiveStreams prometheus.Gauge
	// Ledger keeps the counts that outlive the process. It may be nil, and is set before the first request.
	Ledger *ledger.Ledger

	requests, tokens, timeouts, dropped, capped *prometheus.CounterVec
	tokenRefreshes, catalogRefreshes, reloads   *prometheus.CounterVec
	generations, fallbacks                      *prometheus.CounterVec
	droppedLines                                *prometheus.CounterVec
	duration, firstToken                        *prometheus.HistogramVec
	toolTurns                                   *prometheus.GaugeVec
	configValid                                 prometheus.Gauge

	registry *prometheus.Registry
	// keeper is nil until TrackJobs is called.
	keeper atomic.Pointer[jobs.Keeper]
}

// New registers every series.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	auto := promauto.With(prometheus.WrapRegistererWithPrefix("x_adapter_", registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640}
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"provider"})
	}
	m := &Metrics{
		registry:      registry,
		Handler:       promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		ActiveStreams: auto.NewGauge(prometheus.GaugeOpts{Name: "active_streams", Help: "Generations in progress."}),

		requests:  counter("requests_total", "Generation requests, by the HTTP status that their outcome stands for.", "protocol", "provider", "model", "code"),
		tokens:    counter("tokens_total", "Tokens as the upstream counted them, or estimated where it did not.", "provider", "model", "direction"),
		timeouts:  counter("stream_timeouts_total", "Generations that a watchdog ended.", "provider", "kind"),
		dropped:   counter("dropped_total", "Requests of which something was dropped or replaced.", "provider", "kind"),
		fallbacks: counter("fallbacks_total", "Members of a chain that a request passed over.", "chain", "model", "reason"),
		capped:    counter("output_capped_total", "Replies that an output cap ended.", "provider"),

		// The series of requests_total cannot all start at zero, so a rate of it misses each first error.
		generations:      counter("generations_total", "Generation requests that a provider served or failed, without a client's own mistakes and hang-ups.", "provider", "result"),
		tokenRefreshes:   counter("token_refreshes_total", "Exchanges of a refresh token.", "provider", "realm", "result"),
		catalogRefreshes: counter("catalog_refreshes_total", "Model lists asked of an upstream.", "provider", "realm", "result"),
		reloads:          counter("config_reloads_total", "Attempts to apply the configuration again.", "result"),
		droppedLines:     counter("log_lines_dropped_total", "Log lines that an output did not take, or that were over the rate for refusals.", "reason"),

		duration:    seconds("request_duration_seconds", "Time from a generation request to the end of its reply."),
		firstToken:  seconds("time_to_first_token_seconds", "Time from a generation request to its first content."),
		toolTurns:   auto.NewGaugeVec(prometheus.GaugeOpts{Name: "tool_turns_active", Help: "Turns held open for a client's tool result."}, []string{"provider"}),
		configValid: auto.NewGauge(prometheus.GaugeOpts{Name: "config_valid", Help: "Whether the configuration was valid when it was last read."}),
	}
	auto.NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "Always 1; the labels name the build.",
		ConstLabels: prometheus.Labels{"version": version.Number, "goversion": runtime.Version()},
	}).Set(1)
	m.reloads.WithLabelValues(result(true))
	m.reloads.WithLabelValues(result(false))
	for _, reason := range []string{ConsoleFailed, FileFailed, TooManyRefusals} {
		m.droppedLines.WithLabelValues(reason)
	}
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func result(ok bool) string {
	if ok {
		return "success"
	}
	return "error"
}

// TrackProviders makes each scrape report on the providers that borrow returns. Call it once.
func (m *Metrics) TrackProviders(borrow jobs.Borrow) {
	m.registry.MustRegister(newHealthCollector(borrow), newJobsCollector(borrow, &m.keeper))
}

// Applied notes that the configuration of set is in force. It starts the series of
// its providers at zero, so that a first failure shows as an increase.
func (m *Metrics) Applied(set *catalog.Set) {
	m.configValid.Set(1)
	for chain, members := range set.Config.Chains {
		for _, member := range members {
			for _, kind := range usualFallbacks {
				m.fallbacks.WithLabelValues(chain, member, string(kind))
			}
		}
	}
	for _, entry := range set.Entries {
		id := entry.ID
		for _, protocol := range []providers.Protocol{providers.ChatCompletions, providers.Responses, providers.AnthropicMessages} {
			m.requests.WithLabelValues(string(protocol), id, "", "200")
		}
		for _, kind := range []string{FirstEvent, Idle, MaxDuration} {
			m.timeouts.WithLabelValues(id, kind)
		}
		m.tokens.WithLabelValues(id, "", "input")
		m.tokens.WithLabelValues(id, "", "output")
		m.dropped.WithLabelValues(id, "hosted_tool")
		m.generations.WithLabelValues(id, result(true))
		m.generations.WithLabelValues(id, result(false))
		m.capped.WithLabelValues(id)
		m.duration.WithLabelValues(id)
		m.firstToken.WithLabelValues(id)
		m.toolTurns.WithLabelValues(id)
		for _, realm := range entry.Realms() {
			for _, ok := range []bool{true, false} {
				m.tokenRefreshes.WithLabelValues(id, realm, result(ok))
				m.catalogRefreshes.WithLabelValues(id, realm, result(ok))
			}
		}
	}
}

// Reloaded counts an attempt to apply the configuration again.
func (m *Metrics) Reloaded(err error) {
	m.reloads.WithLabelValues(result(err == nil)).Inc()
	if err != nil {
		m.configValid.Set(0)
	}
}

// LogLineDropped counts one line.
func (m *Metrics) LogLineDropped(reason string) { m.droppedLines.WithLabelValues(reason).Inc() }

// Observe implements catalog.Observer.
func (m *Metrics) Observe(provider string, what providers.Observation) {
	switch what.Kind {
	case providers.TokenRefreshed:
		m.tokenRefreshes.WithLabelValues(provider, what.Realm, result(what.Err == nil)).Inc()
	case providers.OutputCapped:
		m.capped.WithLabelValues(provider).Inc()
	case providers.ToolTurnOpened:
		m.toolTurns.WithLabelValues(provider).Inc()
	case providers.ToolTurnClosed:
		m.toolTurns.WithLabelValues(provider).Dec()
	}
}

// CatalogRefreshed implements catalog.Observer.
func (m *Metrics) CatalogRefreshed(provider, realm string, err error) {
	m.catalogRefreshes.WithLabelValues(provider, realm, result(err == nil)).Inc()
}

// Generation is how one generation request ended. Fields of steps that it did not reach are zero.
type Generation struct {
	Protocol             providers.Protocol
	Provider, Model      string
	Status               int
	Duration, FirstToken time.Duration
	Usage                providers.Usage
	Timeout              string
	Dropped              []string
	Fallbacks            []Fallback
}

// Fallback is a member of a chain that was passed over. Chain and Model come from the configuration.
type Fallback struct {
	Chain, Model, Reason string
	// These are set if the member failed, and the Generation does not stand for that failure.
	Provider, Timeout string
	Status            int
}

// usualFallbacks are the reasons whose series start at zero.
var usualFallbacks = []providers.ErrorKind{
	providers.KindQuota, providers.KindRateLimit, providers.KindAuth, providers.KindNetwork, providers.KindServer, providers.KindTimeout,
}

func (m *Metrics) countFallback(f Fallback) {
	m.fallbacks.WithLabelValues(f.Chain, f.Model, f.Reason).Inc()
	if blamesProvider(f.Status) {
		m.generations.WithLabelValues(f.Provider, result(false)).Inc()
	}
	if f.Timeout != "" {
		m.timeouts.WithLabelValues(f.Provider, f.Timeout).Inc()
	}
}

// Count records a generation request.
func (m *Metrics) Count(g Generation) {
	model := strings.ToValidUTF8(g.Model, "\uFFFD") // client_golang panics otherwise
	m.requests.WithLabelValues(string(g.Protocol), g.Provider, model, strconv.Itoa(g.Status)).Inc()
	ok := g.Status == http.StatusOK
	if g.Provider != "" && (ok || blamesProvider(g.Status)) {
		m.generations.WithLabelValues(g.Provider, result(ok)).Inc()
	}
	for _, fallback := range g.Fallbacks {
		m.countFallback(fallback)
	}
	if model == "" {
		return
	}
	m.duration.WithLabelValues(g.Provider).Observe(g.Duration.Seconds())
	if g.FirstToken > 0 {
		m.firstToken.WithLabelValues(g.Provider).Observe(g.FirstToken.Seconds())
	}
	m.tokens.WithLabelValues(g.Provider, model, "input").Add(float64(max(g.Usage.Input, 0)))
	m.tokens.WithLabelValues(g.Provider, model, "output").Add(float64(max(g.Usage.Output, 0)))
	if g.Timeout != "" {
		m.timeouts.WithLabelValues(g.Provider, g.Timeout).Inc()
	}
	for _, kind := range g.Dropped {
		m.dropped.WithLabelValues(g.Provider, kind).Inc()
	}
}

// blamesProvider reports whether a status is the provider's failure, and not the client's mistake.
func blamesProvider(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	default:
		return status >= http.StatusInternalServerError
	}
}
