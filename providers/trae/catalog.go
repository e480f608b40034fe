package trae

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/traeaccount"
	"github.com/xadapter/x-adapter/internal/upstream"
	"github.com/xadapter/x-adapter/providers"
)

const (
	batchPath       = "/api/ide/v1/batch_get_detail_param"
	singlePath      = "/api/ide/v1/get_detail_param"
	maxCatalogBytes = 32 << 20
	catalogRetries  = 2
)

// functions lists the modes of Trae that can chat, in order of preference. Each
// has its own models, and a model answers only in a function that lists it.
func functions() []string {
	return []string{"chat_v3", "solo_work_lite", "solo_agent", "solo_agent_lite"}
}

func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	r, err := p.realm(query.Realm)
	if err != nil {
		return providers.Catalog{}, err
	}
	if query.Refresh {
		r.cache.clear()
	}
	c, err := p.connect(r)
	if err != nil {
		return providers.Catalog{}, err
	}
	if !query.Refresh { // a list from the cache needs no token, so it renews none
		if models := r.cache.load(cacheKey(c.realm, c.access)); models != nil {
			return providers.Catalog{Models: models, FromCache: true}, nil
		}
	}

	var listed []metadata
	if err := c.authorized(ctx, func() (err error) {
		listed, err = c.catalog(ctx, p.settings.ModelTimeout)
		return err
	}); err != nil {
		return providers.Catalog{}, err
	}
	models, err := r.cache.store(ctx, cacheKey(c.realm, c.access), listed)
	if err != nil {
		p.env.Log.Warn("cannot write the model cache", "realm", c.realm, "error", err)
	}
	return providers.Catalog{Models: models}, nil
}

// catalog asks Trae for the account's models. There is at least one, or an error.
func (c *client) catalog(ctx context.Context, timeout time.Duration) ([]metadata, error) {
	lists, err := c.batchLists(ctx, timeout)
	if isAuthRejected(err) || err != nil && ctx.Err() != nil {
		return nil, err
	}
	if models := merge(c.realm, lists); len(models) > 0 {
		return models, nil
	}
	if lists, err = c.singleLists(ctx, timeout); err != nil {
		return nil, err
	}
	if models := merge(c.realm, lists); len(models) > 0 {
		return models, nil
	}
	return nil, &providers.Error{
		Kind:    providers.KindServer,
		Code:    "trae_model_catalog_empty",
		Message: c.Name + " lists no models for this account",
		Hint:    "try again later, and check that the app itself offers some",
	}
}

func isAuthRejected(err error) bool {
	return err != nil && providers.AsError(err).Code == codeAuthRejected
}

// functionList is the models of one function.
type functionList struct {
	Function string  `json:"function"`
	Entries  []entry `json:"config_info_list"`
}

// catalogReply is the answer of either endpoint, whose content may be under "data".
type catalogReply struct {
	Code    jsonx.Value    `json:"code"`
	Lists   []functionList `json:"function_configs"`
	Entries []entry        `json:"config_info_list"`
	Data    struct {
		Lists   []functionList `json:"function_configs"`
		Entries []entry        `json:"config_info_list"`
	} `json:"data"`
}

func (c *client) batchLists(ctx context.Context, timeout time.Duration) ([]functionList, error) {
	body := `{"functions":` + string(jsonx.Marshal(functions())) +
		`,"agent_type":"","current_config_info":{"config_name":"","is_custom_model":false},"mode_type":0,` +
		`"access_type":0,"ab_force_vids":"","ab_autotest_advanced_mode":0,"show_custom_model":true}`
	reply, err := c.askCatalog(ctx, timeout, batchPath, body)
	return append(reply.Lists, reply.Data.Lists...), err
}

// singleLists asks each function by itself, and fails only if all of them do.
func (c *client) singleLists(ctx context.Context, timeout time.Duration) ([]functionList, error) {
	names := functions()
	lists, failures := make([]functionList, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			body := `{"function":"` + name + `","config_names":null,"need_prompt":false,"current_config_info":null,` +
				`"poly_prompt":true,"mode_type":null,"agent_type":null}`
			reply, err := c.askCatalog(ctx, timeout, singlePath, body)
			lists[i], failures[i] = functionList{name, append(reply.Entries, reply.Data.Entries...)}, err
		})
	}
	group.Wait()
	// A caller that gave up cut some lists short, and the rest must not pass for the catalog.
	if ctx.Err() == nil && slices.Contains(failures, nil) {
		return lists, nil
	}
	if i := slices.IndexFunc(failures, isAuthRejected); i >= 0 {
		return nil, failures[i] // the one that the user can put right
	}
	return lists, cmp.Or(failures...)
}

// askCatalog makes one catalog call. Unlike a chat it costs nothing, so a
// passing failure is retried for as long as the timeout allows.
func (c *client) askCatalog(ctx context.Context, timeout time.Duration, path, body string) (catalogReply, error) {
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for attempt := 0; ; attempt++ {
		reply, passing, err := c.tryCatalog(ctx, path, []byte(body))
		if err == nil {
			return reply, nil
		}
		failure := providers.AsError(err)
		if errors.Is(err, context.DeadlineExceeded) {
			failure.Message = c.Name + " did not list its models in time"
			failure.Hint = "try again, or raise model_timeout in [providers.trae]"
		}
		wait := cmp.Or(failure.RetryAfter, 500*time.Millisecond<<attempt)
		if !passing || attempt == catalogRetries || wait >= time.Until(deadline) {
			return catalogReply{}, failure
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return catalogReply{}, failure
		}
	}
}

func (c *client) tryCatalog(ctx context.Context, path string, body []byte) (reply catalogReply, passing bool, err error) {
	resp, err := c.post(ctx, path, "application/json", body)
	if err != nil {
		return reply, true, err
	}
	defer resp.Body.Close()
	if !succeeded(resp) {
		return reply, isPassing(resp.StatusCode), c.failure(upstream.ReadComplaint(resp))
	}
	data, err := c.ReadAll(resp.Body, maxCatalogBytes)
	if err != nil {
		return reply, providers.AsError(err).Kind == providers.KindNetwork, err
	}
	if !traeaccount.Decode(data, &reply) {
		return reply, false, c.Invalid("a model list that is not a JSON object")
	}
	if isFailureCode(jsonx.Text(reply.Code)) {
		return reply, false, c.replyFailure(data)
	}
	return reply, false, nil
}

// replyFailure is the error for a JSON reply with status 200 and a failure code.
func (c *client) replyFailure(reply []byte) *providers.Error {
	failure := c.failure(upstream.ParseComplaint(reply))
	if failure.Code == "upstream_sse_error" {
		failure.Code = "upstream_response_error"
	}
	return failure
}

func isPassing(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}
