package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/ledger"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

const maxLoggedTools = 64

// report counts a request that has ended, and writes its one log line.
func (g *Gateway) report(ctx context.Context, s *requestState, failure *providers.Error) {
	outcome := s.outcome(failure)
	if s.codec != nil {
		g.metrics.Count(outcome)
		g.page.Add(s.forPage(outcome, failure))
	}
	if s.relayed != nil && outcome.Status != statusClientClosed {
		s.route.Report(failure)
	}
	logged := false
	if failure != nil || s.chain.hasFailure() || s.cfg.Log.Requests {
		logged = g.writeLogLine(ctx, s, outcome, failure)
	}
	if s.codec == nil {
		return
	}
	if logged {
		g.metrics.Ledger.NoteLogged()
	} else {
		g.metrics.Ledger.AddUnlogged(s.forLedger(outcome, failure))
	}
}

// cost is unknown unless the provider has finished the reply.
func (s *requestState) cost() (usd ledger.Dollars, estimated bool) {
	if !s.finished() {
		return ledger.Dollars{}, false
	}
	return ledger.Cost(s.writer.reply.Usage, s.relayed.usageEstimated, s.route.Model.Prices)
}

// forLedger returns what the ledger would have read in the line of a request that left none.
// That is a success, or a refusal that reached no upstream.
func (s *requestState) forLedger(outcome metrics.Generation, failure *providers.Error) logfile.Request {
	request := logfile.Request{Time: time.Now(), Status: outcome.Status, Model: outcome.Model}
	if failure != nil {
		request.Message = s.codec.LogName + ".request_failed"
		request.Kind = loggedKind(failure)
		return request
	}
	request.Message = s.codec.LogName + ".request_completed"
	request.InputTokens = outcome.Usage.Input
	request.OutputTokens = outcome.Usage.Output
	request.Estimated = s.finished() && s.relayed.usageEstimated
	if cached := outcome.Usage.CacheRead; cached != nil {
		request.CachedTokens = *cached
	}
	if usd, estimated := s.cost(); usd.Known {
		request.CostUSD = &usd.Amount
		request.CostEstimated = estimated
	}
	return request
}

// writeLogLine logs nothing that the client or the upstream wrote, except names that have been checked.
func (g *Gateway) writeLogLine(ctx context.Context, s *requestState, outcome metrics.Generation, failure *providers.Error) (written bool) {
	line := make([]slog.Attr, 0, 16)
	if failure != nil && s.relayed == nil {
		skipped, ok := g.refusalLogFor(s).take()
		if !ok {
			if g.metrics != nil { // a program outside this module cannot make one
				g.metrics.LogLineDropped(metrics.TooManyRefusals)
			}
			return false
		}
		if skipped > 0 {
			line = append(line, slog.Int64("refusals_skipped", skipped))
		}
	}
	line = append(line, slog.String("request_id", s.id), slog.Int("status", outcome.Status), millis("duration_ms", outcome.Duration))
	line = appendText(line, "socket_id", s.socketID)
	subject := "http"
	if s.codec != nil {
		subject = s.codec.LogName
		line = s.describeGeneration(line, outcome)
	} else {
		line = append(line, slog.String("route", chi.RouteContext(ctx).RoutePattern()))
	}
	if failure == nil {
		level := slog.LevelInfo
		if s.chain.hasFailure() {
			level = slog.LevelWarn
		}
		g.log.LogAttrs(ctx, level, subject+".request_completed", line...)
		return true
	}
	event := ".request_failed"
	if s.streamStarted() {
		event = ".stream_failed"
	}
	g.log.LogAttrs(ctx, s.levelOf(failure), subject+event, s.describeFailure(line, failure)...)
	return true
}

// levelOf warns of problems with the service or an upstream, but not of a client's own mistake or hang-up.
func (s *requestState) levelOf(failure *providers.Error) slog.Level {
	status := failure.HTTPStatus()
	signedOut := s.stage == "route" && failure.Kind == providers.KindAuth
	switch {
	case status == statusClientClosed:
		return slog.LevelInfo
	case status >= http.StatusInternalServerError || s.stage == "upstream" || signedOut || s.chain.hasFailure():
		return slog.LevelWarn
	default:
		return slog.LevelInfo
	}
}

// finished reports whether the provider has finished the reply.
func (s *requestState) finished() bool { return s.relayed != nil && s.relayed.failure == nil }

// tools returns those that went upstream, or the client's if the request did not get that far.
func (s *requestState) tools() []providers.Tool {
	if s.relayed != nil {
		return s.relayed.sent.Tools
	}
	return s.request.Tools
}

func (s *requestState) outcome(failure *providers.Error) metrics.Generation {
	outcome := metrics.Generation{Status: http.StatusOK, Duration: time.Since(s.began), Model: s.route.ID, Fallbacks: s.chain.forMetrics()}
	if failure != nil {
		outcome.Status = failure.HTTPStatus()
	}
	if s.codec != nil {
		outcome.Protocol = s.codec.Protocol
	}
	if s.route.Provider != nil {
		outcome.Provider = s.route.Provider.ID
	}
	if relayed := s.relayed; relayed != nil {
		outcome.Dropped = s.dropped.Kinds()
		if !relayed.firstContent.IsZero() {
			outcome.FirstToken = relayed.firstContent.Sub(s.began)
		}
		if s.finished() {
			outcome.Usage = s.writer.reply.Usage
		} else {
			outcome.Timeout = relayed.expired
		}
	}
	return outcome
}

func (s *requestState) describeGeneration(line []slog.Attr, outcome metrics.Generation) []slog.Attr {
	line = append(line, slog.String("protocol", string(outcome.Protocol)))
	line = appendText(line, "provider", outcome.Provider)
	line = appendText(line, "model", outcome.Model)
	line = s.chain.describe(line)
	req := s.request
	if req == nil {
		return line
	}
	line = append(line, slog.Bool("stream", req.Stream), slog.Int("tool_count", len(s.tools())))
	line = appendText(line, "dropped", strings.Join(s.dropped, ","))
	if req.Session != "" {
		digest := sha256.Sum256([]byte(req.Session))
		line = append(line, slog.String("session_id_hash", hex.EncodeToString(digest[:8])))
	}
	if s.relayed == nil {
		return line
	}
	if s.codec.ReplyID != nil {
		line = append(line, slog.String("response_id", s.codec.ReplyID(s.writer.reply)))
		line = appendText(line, "previous_response_id", cmp.Or(s.keptID, req.PreviousID)) // one of ours, or the request had failed
	}
	if outcome.FirstToken > 0 {
		line = append(line, millis("first_token_ms", outcome.FirstToken))
	}
	if !s.finished() {
		return line
	}
	usage := outcome.Usage
	line = append(line, slog.String("finish_reason", string(s.writer.reply.Reason)), slog.Int("input_tokens", usage.Input), slog.Int("output_tokens", usage.Output))
	if usage.CacheRead != nil {
		line = append(line, slog.Int("cached_tokens", *usage.CacheRead))
	}
	if usage.CacheWrite != nil {
		line = append(line, slog.Int("cache_write_tokens", *usage.CacheWrite))
	}
	if s.relayed.usageEstimated {
		line = append(line, slog.Bool("tokens_estimated", true))
	}
	usd, estimated := s.cost()
	if usd.Known {
		line = append(line, slog.Float64("cost_usd", usd.Amount))
	}
	if estimated {
		line = append(line, slog.Bool("cost_estimated", true))
	}
	return line
}

// describeFailure keeps the Node tool's fields: its error_code is general once
// the upstream is involved, and error_cause_code is the code that the client got.
func (s *requestState) describeFailure(line []slog.Attr, failure *providers.Error) []slog.Attr {
	general := failure.Code
	if s.relayed != nil {
		general = s.route.Provider.ID + "_upstream_error"
	}
	if failure.Status == statusClientClosed {
		line = append(line, slog.String("abort_source", failure.Code))
	}
	line = append(line, slog.String("error_code", general), slog.String("error_cause_code", failure.Code),
		slog.String("error_kind", loggedKind(failure)), slog.String("failure_stage", s.stage), slog.String("error", failure.Error()))
	line = appendText(line, "upstream_error_code", failure.UpstreamCode)
	line = appendText(line, "shape", logfile.OneLine(failure.Shape, logfile.MaxShapeBytes))

	relayed := s.relayed
	if relayed == nil {
		return line
	}
	line = append(line, slog.Int("upstream_event_count", relayed.events))
	if failure.Kind == providers.KindTimeout && relayed.expired != "" {
		limits := s.route.Provider.Description.Timeouts
		line = append(line, slog.String("abort_source", relayed.expired+"_timeout"),
			millis("configured_first_event_timeout_ms", limits.FirstEvent.After),
			millis("configured_idle_timeout_ms", limits.Idle.After),
			millis("configured_max_duration_ms", limits.MaxDuration.After))
		if relayed.events > 0 {
			line = append(line, millis("first_upstream_event_ms", relayed.firstEvent.Sub(relayed.began)),
				millis("last_upstream_event_ms", relayed.lastEvent.Sub(relayed.began)),
				millis("upstream_idle_ms", time.Since(relayed.lastEvent)))
		}
	}
	if failure.Kind == providers.KindBadRequest && len(s.tools()) > 0 && s.cfg.Log.ToolSchemas {
		line = append(line, slog.Any("tool_schema", toolShapes(s.tools())))
	}
	return line
}

// loggedKind uses the Node tool's words.
func loggedKind(failure *providers.Error) string {
	switch {
	case failure.Status == statusClientClosed:
		return "aborted"
	case failure.Kind == providers.KindRateLimit:
		return "rate_limited"
	default:
		return string(failure.Kind)
	}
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
