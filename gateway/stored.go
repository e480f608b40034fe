package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/internal/tokens"
	"github.com/xadapter/x-adapter/providers"
)

const (
	defaultItemsPerPage = 20
	maxItemsPerPage     = 100
)

// routeResponses adds the routes below the one that creates a response.
func (g *Gateway) routeResponses(r chi.Router, base string) {
	r.Post(base+"/compact", g.api(responses.CompactCodec(), g.serveGeneration))
	r.Post(base+"/input_tokens", g.api(nil, g.countInputTokens))
	r.Get(base+"/{id}", g.api(nil, g.getResponse))
	r.Delete(base+"/{id}", g.api(nil, g.deleteResponse))
	r.Get(base+"/{id}/input_items", g.api(nil, g.listInputItems))
}

// findRecord returns the record that the path names.
func (g *Gateway) findRecord(x *exchange) (*record, error) {
	x.stage = "validate"
	if g.takes(http.MethodPost, x.r.URL.Path) { // compact and input_tokens look like IDs to the router
		return nil, g.refuseMethod(x)
	}
	found := g.history.useRecord(chi.URLParam(x.r, "id"), x.cfg.History)
	if found == nil || found.stored == nil {
		return nil, &providers.Error{
			Kind: providers.KindNotFound, Code: "response_not_found",
			Message: "the response is not stored: it failed, had store: false, has been deleted or evicted, or is from before a restart",
			Hint:    "keep your own copy of a response that you need later",
		}
	}
	return found, nil
}

func (g *Gateway) getResponse(x *exchange) error {
	found, err := g.findRecord(x)
	if err != nil {
		return err
	}
	if stream, _ := strconv.ParseBool(x.r.URL.Query().Get("stream")); stream {
		return invalidQuery("a stored response cannot be streamed again", "leave out stream")
	}
	x.send(http.StatusOK, found.stored.Body())
	return nil
}

func (g *Gateway) deleteResponse(x *exchange) error {
	found, err := g.findRecord(x)
	if err != nil {
		return err
	}
	g.history.remove(found.id)
	return x.sendJSON(struct {
		ID      string `json:"id"`
		Object  string `json:"object"`
		Deleted bool   `json:"deleted"`
	}{found.id, "response", true})
}

type itemPage struct {
	Object  string        `json:"object"`
	Data    []any         `json:"data"`
	FirstID wire.Nullable `json:"first_id"`
	LastID  wire.Nullable `json:"last_id"`
	HasMore bool          `json:"has_more"`
}

func (g *Gateway) listInputItems(x *exchange) error {
	found, err := g.findRecord(x)
	if err != nil {
		return err
	}
	page, err := pageOfItems(found.inputItems(), x.r.URL.Query())
	if err != nil {
		return err
	}
	return x.sendJSON(page)
}

// inputItems returns the conversation that r answers, oldest first.
func (r *record) inputItems() []wire.Item {
	lists := [][]wire.Item{r.stored.Input()}
	for earlier := r.parent; earlier != nil && earlier.stored != nil; earlier = earlier.parent {
		lists = append(lists, earlier.stored.Output())
		if earlier.compacted {
			break
		}
		lists = append(lists, earlier.stored.Input())
	}
	slices.Reverse(lists)
	return slices.Concat(lists...)
}

func pageOfItems(items []wire.Item, query url.Values) (*itemPage, error) {
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultItemsPerPage)))
	if err != nil || limit < 1 || limit > maxItemsPerPage {
		return nil, invalidQuery(fmt.Sprintf("limit must be a whole number from 1 to %d", maxItemsPerPage), "ask for further pages with after")
	}
	order := cmp.Or(query.Get("order"), "desc")
	if order != "asc" && order != "desc" {
		return nil, invalidQuery("order must be asc or desc", "")
	}
	items = withUniqueIDs(items)
	if order == "desc" {
		slices.Reverse(items)
	}
	if after := query.Get("after"); after != "" {
		index := slices.IndexFunc(items, func(it wire.Item) bool { return it.ID == after })
		if index < 0 {
			return nil, invalidQuery("after names no input item of this response", "give the last_id of the page before")
		}
		items = items[index+1:]
	}

	page := &itemPage{Object: "list", HasMore: len(items) > limit}
	for _, it := range items[:min(limit, len(items))] {
		page.Data = append(page.Data, it.Value)
		page.FirstID = cmp.Or(page.FirstID, wire.Nullable(it.ID))
		page.LastID = wire.Nullable(it.ID)
	}
	return page, nil
}

// withUniqueIDs lists once an item that the client sent again. Paging by ID would otherwise never end.
func withUniqueIDs(items []wire.Item) []wire.Item {
	seen := make(map[string]bool, len(items))
	unique := make([]wire.Item, 0, len(items))
	for _, it := range items {
		if !seen[it.ID] {
			seen[it.ID] = true
			unique = append(unique, it)
		}
	}
	return unique
}

func invalidQuery(problem, hint string) error {
	return refuse(http.StatusBadRequest, "invalid_query", problem, hint)
}

// countInputTokens answers locally, whatever the model, and counts the earlier turns too.
func (g *Gateway) countInputTokens(x *exchange) error {
	stored := func(id string) (providers.Part, bool) { return g.history.useItem(id, x.cfg.History) }
	if err := g.readRequest(x, func(body []byte) (*wire.Request, error) { return responses.Decode(body, stored) }); err != nil {
		return err
	}
	x.stage = "validate"
	req := x.request
	req.Session = cmp.Or(req.Session, sessionHeader(x.r.Header))
	next, err := g.history.begin(req, "", x.cfg.History)
	if err != nil {
		return err
	}
	req.Messages = slices.Concat(next.earlierMessages(), req.Messages)
	return x.sendJSON(struct {
		Object      string `json:"object"`
		InputTokens int    `json:"input_tokens"`
	}{"response.input_tokens", tokens.Input(&req.Request)})
}
