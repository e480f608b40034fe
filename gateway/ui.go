package gateway

import (
	"bytes"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/internal/statuspage"
	"github.com/xadapter/x-adapter/providers"
)

// routePage serves the status page. Its files hold no data, so they need neither
// the token nor a valid configuration: the page asks for the token, and shows a configuration error.
func (g *Gateway) routePage(r chi.Router) {
	r = r.With(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			statuspage.Protect(w.Header())
			next.ServeHTTP(w, req)
		})
	})
	r.Get("/ui", g.probe(sendPageFile))
	r.Get("/ui/{file}", g.probe(sendPageFile))
	r.Get("/ui/api/state", g.probe(guardOutage, guardToken, g.sendPageState))
	r.Get("/ui/api/usage", g.probe(guardOutage, guardToken, g.sendPageUsage))
	r.Post("/ui/api/{button}", g.api(nil, g.pressButton))
}

func sendPageFile(x *exchange) error {
	content, contentType, found := statuspage.File(chi.URLParam(x.r, "file"))
	if !found {
		return refuseRoute(x)
	}
	x.w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	x.writeHeader(http.StatusOK, contentType)
	_, _ = x.w.Write(content) // nothing more can be told to a client that has left
	return nil
}

func (g *Gateway) sendPageState(x *exchange) error {
	return x.sendJSON(g.page.State(x.set, capture.From(x.r.Context()).State()))
}

func (g *Gateway) sendPageUsage(x *exchange) error {
	return x.sendJSON(g.metrics.Ledger.Recent(x.r.Context(), statuspage.UsageDays))
}

func (g *Gateway) pressButton(x *exchange) error {
	if err := guardJSON(x); err != nil {
		return err
	}
	var body bytes.Buffer
	if err := x.readBody(&body); err != nil {
		return err
	}
	report, err := g.page.Press(x.r.Context(), x.set, chi.URLParam(x.r, "button"), body.Bytes())
	if err != nil {
		return err
	}
	return x.sendJSON(report)
}

func (s *requestState) forPage(outcome metrics.Generation, failure *providers.Error) statuspage.Request {
	request := statuspage.Request{
		ID: s.id, Ended: s.began.Add(outcome.Duration), Protocol: string(outcome.Protocol), Model: outcome.Model,
		Status: outcome.Status, DurationMS: outcome.Duration.Milliseconds(),
	}
	if request.Model == "" && s.request != nil {
		request.Model = s.request.ModelName // the name that was not found, which the log leaves out
	}
	if outcome.FirstToken > 0 {
		request.FirstTokenMS = new(outcome.FirstToken.Milliseconds())
	}
	if s.finished() {
		request.Tokens = &statuspage.Tokens{Input: outcome.Usage.Input, Output: outcome.Usage.Output, Estimated: s.relayed.usageEstimated}
		request.Tokens.CostUSD, request.Tokens.CostEstimated = s.cost()
	}
	if failure != nil {
		request.Failed = outcome.Status != statusClientClosed
		request.Error = statuspage.ProblemOf(failure)
	}
	return request
}
