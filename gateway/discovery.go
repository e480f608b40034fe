package gateway

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/internal/visibility"
	"github.com/xadapter/x-adapter/providers"
)

func (g *Gateway) health(x *exchange) error {
	host, port := x.localAddress()
	body := struct {
		OK      bool              `json:"ok"`
		Name    string            `json:"name"`
		Version string            `json:"version"`
		Host    string            `json:"host"`
		Port    int               `json:"port"`
		URL     string            `json:"url"`
		Error   *wire.OpenAIError `json:"error,omitzero"`
	}{OK: x.outage == nil, Name: "x-adapter", Version: version.Number, Host: host, URL: "http://" + net.JoinHostPort(host, port)}
	body.Port, _ = strconv.Atoi(port)
	status := http.StatusOK
	if x.outage != nil {
		status = x.outage.HTTPStatus()
		body.Error = new(wire.NewOpenAIEnvelope(x.outage).Error)
	}
	x.send(status, jsonx.Marshal(body))
	return nil
}

func listProviders(x *exchange) error {
	return x.sendJSON(struct {
		Object string           `json:"object"`
		Data   []catalog.Status `json:"data"`
	}{"list", x.set.List(x.r.Context(), catalog.ListOptions{}).Providers})
}

func (g *Gateway) listModels(x *exchange) error {
	selection, err := modellist.ParseSelection(x.r.URL.Query())
	if err != nil {
		return refuse(http.StatusBadRequest, "invalid_query", err.Error(), "the parameters are sort=cost, free=true and max_cost=N")
	}
	x.stage = "route"
	listing := x.set.List(x.r.Context(), catalog.ListOptions{})
	if failure := catalog.Unavailable(listing.Providers); failure != nil {
		x.errorBody = errorBodyWith(listing.Providers)
		return failure
	}
	hidden, err := visibility.Read(x.cfg.VisibilityFile)
	if err != nil {
		g.log.Warn("no model is hidden", "error", providers.AsError(err).Error())
	}
	offered := slices.DeleteFunc(listing.Routes, func(route catalog.Route) bool { return hidden.Hides(route) || route.Model.Unsupported != "" })
	list := modellist.List{Routes: selection.Apply(offered), Default: x.cfg.DefaultModel}

	switch agent := strings.ToLower(x.r.UserAgent()); {
	case x.r.URL.Query().Get("catalog") == "codex":
		return x.sendJSON(list.CodexCatalog())
	case strings.Contains(agent, "codex"):
		return x.sendJSON(list.Codex())
	case strings.Contains(agent, "claude"):
		return x.sendPage(list.ClaudeCode)
	case x.r.Header.Get("Anthropic-Version") != "":
		return x.sendPage(list.Anthropic)
	default:
		return x.sendJSON(list.OpenAI())
	}
}

func (x *exchange) sendPage(list func(url.Values) (any, error)) error {
	page, err := list(x.r.URL.Query())
	if err != nil {
		return invalidQuery(err.Error(), "leave out limit, after_id and before_id to get the whole list")
	}
	return x.sendJSON(page)
}

// errorBodyWith puts each provider's status beside the error of a model list.
func errorBodyWith(statuses []catalog.Status) func(*providers.Error) []byte {
	return func(failure *providers.Error) []byte {
		return jsonx.Marshal(struct {
			Envelope  wire.OpenAIEnvelope `json:",embed"`
			Providers []catalog.Status    `json:"providers,omitzero"`
		}{wire.NewOpenAIEnvelope(failure), statuses})
	}
}

// getModel takes the ID from the decoded path, since an ID may hold a slash.
func getModel(x *exchange) error {
	x.stage = "route"
	route, err := x.set.Resolve(x.r.Context(), strings.TrimPrefix(x.r.URL.Path, "/v1/models/"))
	if err != nil {
		return err
	}
	return x.sendJSON(modellist.List{Default: x.cfg.DefaultModel}.One(route))
}
