package gateway

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

const fallbackHeader = "X-Adapter-Fallback"

// The reasons for passing over a member without asking it. Any other reason is the kind of its error.
const (
	reasonResting = "resting"
	reasonSession = "session"
)

// chainRun is one request's way through a chain.
type chainRun struct {
	// name is the key under [aliases], which for a pattern is not what the client sent.
	name   string
	passed []passedMember
}

// passedMember is a member that did not answer.
type passedMember struct {
	id, reason string
	// restsFor is the kind of failure after which a member is resting.
	restsFor providers.ErrorKind

	// The rest is set if the member was tried in this request.
	failure *providers.Error
	route   catalog.Route
	stage   string
	relayed *relayResult
	// isOutcome says that the request ended with this member's status, and is counted as its failure.
	isOutcome bool
}

// attemptChain is attempt for a chain: it tries one member after another, until one
// has sent content or has failed in a way that the next one would not fix.
func (g *Gateway) attemptChain(ctx context.Context, s *requestState, chain catalog.Route) error {
	s.chain = chainRun{name: chain.ID}
	session := g.chains.sessionOf(chain.ID, &s.request.Request)
	order, skipped := g.chains.plan(chain.Members, session)
	for i, id := range order {
		s.chain.noteSkipped(chain.Members[:slices.Index(chain.Members, id)], skipped)
		s.chain.passed = slices.DeleteFunc(s.chain.passed, func(p passedMember) bool { return p.id == id })
		delete(skipped, id)

		s.writer.modelMayChange = i < len(order)-1
		err := g.attemptMember(ctx, s, id)
		takesOver := id != cmp.Or(session.member, chain.Members[0])
		if takesOver && s.refusedOthersResult(err) {
			err = g.handOver(ctx, s)
		}
		if err == nil {
			g.chains.answered(session, id, id == chain.Members[0])
			return nil
		}
		failure := providers.AsError(err)
		if ctx.Err() != nil || !blamesMember(failure) {
			return failure
		}
		g.chains.failed(session, id, failure)
		if s.relayed != nil && !s.relayed.firstContent.IsZero() {
			return failure
		}
		if s.relayed != nil {
			s.route.Report(failure)
		}
		s.chain.passed = append(s.chain.passed, passedMember{
			id: id, reason: string(cmp.Or(failure.Kind, providers.KindUnknown)),
			failure: failure, route: s.route, stage: s.stage, relayed: s.relayed,
		})
	}
	return s.endFailedChain()
}

func (g *Gateway) attemptMember(ctx context.Context, s *requestState, id string) error {
	s.stage = "route"
	s.dropped = s.request.Dropped
	s.relayed = nil
	var err error
	s.route, err = s.set.ResolveMember(ctx, id)
	if err != nil {
		return err
	}
	return g.attempt(ctx, s, s.route, nil) // without the record, it continues any provider's response
}

// refusedOthersResult reports whether a provider that keeps tool turns open did not know the call that the request answers.
func (s *requestState) refusedOthersResult(err error) bool {
	if err == nil || s.relayed == nil || !s.relayed.firstContent.IsZero() {
		return false
	}
	return providers.AsError(err).Code == "previous_response_unavailable" && endsWithResult(s.request.Messages)
}

// handOver repeats the attempt with a user's message at the end, at which such a
// provider begins a new turn with the whole conversation.
func (g *Gateway) handOver(ctx context.Context, s *requestState) error {
	original := s.request
	defer func() { s.request = original }()
	s.request = new(*original)
	note := providers.Message{Role: providers.User, Parts: []providers.Part{wire.Text("Continue.")}}
	s.request.Messages = append(slices.Clip(original.Messages), note)
	return g.attempt(ctx, s, s.route, nil)
}

// noteSkipped moves those of members that the plan skipped from skipped to c.passed.
func (c *chainRun) noteSkipped(members []string, skipped map[string]passedMember) {
	for _, id := range members {
		if member, ok := skipped[id]; ok {
			c.passed = append(c.passed, member)
			delete(skipped, id)
		}
	}
}

// blamesMember is false for the client's own mistake or hang-up, an overflow, and a bug of ours.
func blamesMember(failure *providers.Error) bool {
	if failure.Status == statusClientClosed || failure.Code == "internal_error" {
		return false
	}
	switch failure.Kind {
	case providers.KindBadRequest, providers.KindConflict:
		return false
	case providers.KindUnsupported:
		return failure.Code == "unsupported_model"
	default:
		return true
	}
}

// endFailedChain returns the error for a chain whose members have all been tried. It lists each
// cause. Its status and code are those of the member that can be retried soonest, since clients act on them.
func (s *requestState) endFailedChain() *providers.Error {
	chosen := &s.chain.passed[0]
	var details []string
	for i := range s.chain.passed {
		member := &s.chain.passed[i]
		sooner := !worthRetrying(chosen.failure) || member.failure.RetryAfter < chosen.failure.RetryAfter
		if worthRetrying(member.failure) && sooner {
			chosen = member
		}
		if member.failure.Detail != "" {
			details = append(details, "["+member.id+"] "+member.failure.Detail)
		}
	}
	chosen.isOutcome = true
	s.route = chosen.route
	s.stage = chosen.stage
	s.relayed = chosen.relayed

	failure := *chosen.failure
	failure.Message = "every model of the chain " + s.chain.name + " failed: " + s.chain.causes()
	failure.Hint = ""
	failure.Detail = ""
	if len(details) > 0 {
		failure.Message += ". Details"
		failure.Detail = strings.Join(details, " ")
	}
	return &failure
}

// causes lists the errors of the members that were tried. It is safe to log.
func (c *chainRun) causes() string {
	var causes []string
	for _, member := range c.passed {
		if member.failure != nil {
			causes = append(causes, "["+member.id+"] "+member.failure.Error())
		}
	}
	return strings.Join(causes, ". ")
}

// hasFailure reports whether a member was passed over for failing in this request.
func (c *chainRun) hasFailure() bool {
	return slices.ContainsFunc(c.passed, func(p passedMember) bool { return p.failure != nil })
}

// summary is the header's value, such as "a-m=quota, b-m=resting:network".
func (c *chainRun) summary() string {
	var entries []string
	for _, member := range c.passed {
		entry := escapeForHeader(member.id) + "=" + member.reason
		if member.restsFor != "" {
			entry += ":" + string(member.restsFor)
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, ", ")
}

// escapeForHeader percent-encodes the summary's separators, and all that is not visible ASCII.
func escapeForHeader(id string) string {
	var escaped strings.Builder
	for _, b := range []byte(id) {
		if b <= ' ' || b > '~' || b == ',' || b == '=' || b == '%' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func (c *chainRun) describe(line []slog.Attr) []slog.Attr {
	line = appendText(line, "chain", c.name)
	line = appendText(line, "fallback", c.summary())
	return appendText(line, "fallback_errors", c.causes())
}

func (c *chainRun) forMetrics() []metrics.Fallback {
	var fallbacks []metrics.Fallback
	for _, member := range c.passed {
		fallback := metrics.Fallback{Chain: c.name, Model: member.id, Reason: member.reason}
		if member.route.Provider != nil && !member.isOutcome {
			fallback.Provider = member.route.Provider.ID
			fallback.Status = member.failure.HTTPStatus()
		}
		if member.relayed != nil && !member.isOutcome {
			fallback.Timeout = member.relayed.expired
		}
		fallbacks = append(fallbacks, fallback)
	}
	return fallbacks
}

func (x *exchange) setFallbackHeader() {
	if len(x.chain.passed) > 0 {
		x.w.Header()[fallbackHeader] = []string{x.chain.summary()}
	}
}

// setFallbackTrailer names the members that were passed over after a stream's headers had left.
func (x *exchange) setFallbackTrailer() {
	if !x.streamStarted() || len(x.chain.passed) == 0 {
		return
	}
	if summary := x.chain.summary(); summary != x.w.Header().Get(fallbackHeader) {
		x.w.Header().Del(fallbackHeader) // or the trailer would repeat the value that has been sent
		x.w.Header()[http.TrailerPrefix+fallbackHeader] = []string{summary}
	}
}
