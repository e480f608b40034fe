package gateway

import (
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

const maxLoggedTools = 64

// record leaves a request's one log line, and counts it. Nothing that the client
// or the upstream wrote goes in, beyond names that have been vetted.
func (g *Gateway) record(x *exchange, failure *providers.Error) {
	outcome := x.outcome(failure)
	if x.protocol != nil {
		g.metrics.Count(outcome)
		g.page.Record(x.forPage(outcome, failure))
	}
	if x.turn != nil && outcome.Status != statusClientClosed {
		x.route.Report(failure)
	}
	if failure == nil && !x.cfg.Log.Requests {
		return
	}

	subject, event, level := "http", ".request_completed", slog.LevelInfo
	line := make([]slog.Attr, 0, 16)
	line = append(line, slog.String("request_id", x.id), slog.Int("status", outcome.Status), millis("duration_ms", outcome.Duration))
	if x.protocol != nil {
		subject, line = x.protocol.short, x.describeGeneration(line, outcome)
	} else {
		line = append(line, slog.String("route", chi.RouteContext(x.r.Context()).RoutePattern()))
	}
	if failure != nil {
		if event = ".request_failed"; x.turn != nil && x.turn.started {
			event = ".stream_failed"
		}
		// A client's own mistake or hang-up is no warning about the service.
		if outcome.Status >= http.StatusInternalServerError || outcome.Status != statusClientClosed && x.upstreamFailed(failure) {
			level = slog.LevelWarn
		}
		line = x.describeFailure(line, failure)
	}
	g.log.LogAttrs(x.r.Context(), level, subject+event, line...)
}

func (x *exchange) upstreamFailed(failure *providers.Error) bool {
	return x.stage == "upstream" || x.stage == "route" && failure.Kind == providers.KindAuth
}

func (x *exchange) outcome(failure *providers.Error) metrics.Generation {
	outcome := metrics.Generation{Status: http.StatusOK, Duration: time.Since(x.began), Model: x.route.ID}
	if failure != nil {
		outcome.Status = failure.HTTPStatus()
	}
	if x.protocol != nil {
		outcome.Protocol = x.protocol.name
	}
	if x.route.Provider != nil {
		outcome.Provider = x.route.Provider.ID
	}
	if t := x.turn; t != nil {
		outcome.Dropped = x.request.Dropped.Kinds()
		if !t.firstContent.IsZero() {
			outcome.FirstToken = t.firstContent.Sub(x.began)
		}
		if t.reply.Reason != "" {
			outcome.Usage = t.reply.Usage
		} else {
			outcome.Timeout = t.clock.expired
		}
	}
	return outcome
}

func (x *exchange) describeGeneration(line []slog.Attr, outcome metrics.Generation) []slog.Attr {
	line = append(line, slog.String("protocol", string(outcome.Protocol)))
	line = appendText(line, "provider", outcome.Provider)
	line = appendText(line, "model", outcome.Model)
	req := x.request
	if req == nil {
		return line
	}
	line = append(line, slog.Bool("stream", req.Stream), slog.Int("tool_count", len(req.Tools)))
	line = appendText(line, "dropped", strings.Join(req.Dropped, ","))
	if req.Session != "" {
		digest := sha256.Sum256([]byte(req.Session))
		line = append(line, slog.String("session_id_hash", hex.EncodeToString(digest[:8])))
	}
	t := x.turn
	if t == nil {
		return line
	}
	if req.Protocol == providers.Responses {
		line = append(line, slog.String("response_id", responses.ID(t.reply)))
		line = appendText(line, "previous_response_id", req.PreviousID) // one of ours, or the request had failed
	}
	if outcome.FirstToken > 0 {
		line = append(line, millis("first_token_ms", outcome.FirstToken))
	}
	if t.reply.Reason == "" {
		return line
	}
	usage := outcome.Usage
	line = append(line, slog.String("finish_reason", string(t.reply.Reason)), slog.Int("input_tokens", usage.Input), slog.Int("output_tokens", usage.Output))
	if usage.CacheRead != nil {
		line = append(line, slog.Int("cached_tokens", *usage.CacheRead))
	}
	if t.estimated {
		line = append(line, slog.Bool("tokens_estimated", true))
	}
	return line
}

// describeFailure keeps the Node tool's fields: its error_code is general once
// the upstream is involved, and error_cause_code is the code that the client got.
func (x *exchange) describeFailure(line []slog.Attr, failure *providers.Error) []slog.Attr {
	general, kind := failure.Code, string(failure.Kind)
	if x.turn != nil {
		general = x.route.Provider.ID + "_upstream_error"
	}
	if failure.Status == statusClientClosed {
		kind, line = "aborted", append(line, slog.String("abort_source", failure.Code))
	} else if failure.Kind == providers.KindRateLimit {
		kind = "rate_limited"
	}
	line = append(line, slog.String("error_code", general), slog.String("error_cause_code", failure.Code),
		slog.String("error_kind", kind), slog.String("failure_stage", x.stage), slog.String("error", failure.Error()))
	line = appendText(line, "upstream_error_code", failure.UpstreamCode)
	line = appendText(line, "shape", logfile.OneLine(failure.Shape, logfile.MaxShapeBytes))

	t := x.turn
	if t == nil {
		return line
	}
	line = append(line, slog.Int("upstream_event_count", t.events))
	if failure.Kind == providers.KindTimeout && t.clock.expired != "" {
		limits := x.route.Provider.Description.Timeouts
		line = append(line, slog.String("abort_source", t.clock.expired+"_timeout"),
			millis("configured_first_event_timeout_ms", limits.FirstEvent.After),
			millis("configured_idle_timeout_ms", limits.Idle.After),
			millis("configured_max_duration_ms", limits.MaxDuration.After))
		if t.events > 0 {
			line = append(line, millis("first_upstream_event_ms", t.clock.firstEvent.Sub(t.clock.began)),
				millis("last_upstream_event_ms", t.clock.lastEvent.Sub(t.clock.began)),
				millis("upstream_idle_ms", time.Since(t.clock.lastEvent)))
		}
	}
	if failure.Kind == providers.KindBadRequest && len(x.request.Tools) > 0 && x.cfg.Log.ToolSchemas {
		line = append(line, slog.Any("tool_schema", toolShapes(x.request.Tools)))
	}
	return line
}

// toolShape helps to find the schema for which an upstream refused a whole request.
type toolShape struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	Depth int    `json:"depth"`
}

func toolShapes(tools []providers.Tool) []toolShape {
	var shapes []toolShape
	for _, tool := range tools[:min(len(tools), maxLoggedTools)] {
		depth, _ := jsonx.Measure(tool.Schema)
		shapes = append(shapes, toolShape{tool.Name, len(tool.Schema), depth})
	}
	return shapes
}

func millis(key string, d time.Duration) slog.Attr { return slog.Int64(key, d.Milliseconds()) }

func appendText(line []slog.Attr, key, value string) []slog.Attr {
	if value == "" {
		return line
	}
	return append(line, slog.String(key, value))
}
