package trae

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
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

// Models always asks Trae; the gateway caches the answer as CachePolicy says.
func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	r, err := p.realm(query.Realm)
	if err != nil {
		return providers.Catalog{}, err
	}
	c, err := p.connect(r)
	if err != nil {
		return providers.Catalog{}, err
	}
	if query.ReadOnly {
		c.account = c.account.ReadOnly()
	}
	var listed []metadata
	err = c.authorized(ctx, func() (err error) {
		listed, err = c.catalog(ctx, p.settings.ModelTimeout)
		return err
	})
	r.noteListRenewal(c)
	if err != nil {
		return providers.Catalog{}, c.shape.Attach(err)
	}
	catalog := catalogOf(listed)
	catalog.Shape = c.shape.String()
	return catalog, nil
}

// catalog asks Trae for the account's models. There is at least one, or an error.
func (c *client) catalog(ctx context.Context, timeout time.Duration) ([]metadata, error) {
	c.shape.Set("function", strings.Join(functions(), ","))
	lists, err := c.batchLists(ctx, timeout)
	if isAuthRejected(err) || (err != nil && ctx.Err() != nil) {
		return nil, err
	}
	batch := c.newListing(lists)
	if len(batch.models) > 0 {
		c.noteRows(batch)
		return batch.models, nil
	}
	if err != nil {
		batch.codes = append(batch.codes, providers.AsError(err).UpstreamCode)
	}

	lists, err = c.singleLists(ctx, timeout)
	found := c.newListing(lists)
	found.codes = append(batch.codes, found.codes...)
	if found.received == 0 { // both rounds list the same rows, so only one is counted
		found.received = batch.received
		found.dropped = batch.dropped
	}
	c.noteRows(found)
	if err != nil {
		return nil, err
	}
	if len(found.models) == 0 {
		return nil, c.emptyCatalog(found)
	}
	return found.models, nil
}

func (c *client) batchLists(ctx context.Context, timeout time.Duration) ([]functionList, error) {
	c.shape.Set("endpoint", "batch")
	body := `{"functions":` + string(jsonx.Marshal(functions())) +
		`,"agent_type":"","current_config_info":{"config_name":"","is_custom_model":false},"mode_type":0,` +
		`"access_type":0,"ab_force_vids":"","ab_autotest_advanced_mode":0,"show_custom_model":true}`
	reply, err := c.askCatalog(ctx, timeout, batchPath, body)
	if err != nil {
		return nil, err
	}
	return c.readBatch(reply), nil
}

// singleLists asks each function by itself, and fails only if all of them do.
func (c *client) singleLists(ctx context.Context, timeout time.Duration) ([]functionList, error) {
	c.shape.Set("endpoint", "batch,single")
	names := functions()
	lists := make([][]functionList, len(names))
	failures := make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			body := `{"function":"` + name + `","config_names":null,"need_prompt":false,"current_config_info":null,` +
				`"poly_prompt":true,"mode_type":null,"agent_type":null}`
			reply, err := c.askCatalog(ctx, timeout, singlePath, body)
			if err != nil {
				c.shape.Add("functions_failed", 1)
				failures[i] = err
				lists[i] = []functionList{{function: name, code: providers.AsError(err).UpstreamCode}}
				return
			}
			lists[i] = c.readSingle(name, reply)
		})
	}
	group.Wait()
	// If the caller gave up, some lists are missing, and the rest are not the whole catalog.
	if ctx.Err() == nil && slices.Contains(failures, nil) {
		return slices.Concat(lists...), nil
	}
	if i := slices.IndexFunc(failures, isAuthRejected); i >= 0 {
		return nil, failures[i] // the one that the user can fix
	}
	return slices.Concat(lists...), cmp.Or(failures...)
}

// askCatalog makes one catalog call. Unlike a chat it costs nothing, so a
// temporary failure is retried for as long as the timeout allows.
func (c *client) askCatalog(ctx context.Context, timeout time.Duration, path, body string) (jsonx.Value, error) {
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for attempt := 0; ; attempt++ {
		reply, temporary, err := c.tryCatalog(ctx, path, []byte(body))
		if err == nil {
			return reply, nil
		}
		failure := providers.AsError(err)
		if errors.Is(err, context.DeadlineExceeded) {
			failure.Message = c.Name + " did not list its models in time"
			failure.Hint = "try again, or raise model_timeout in [providers.trae]"
		}
		wait := cmp.Or(failure.RetryAfter, 500*time.Millisecond<<attempt)
		if !temporary || attempt == catalogRetries || wait >= time.Until(deadline) {
			return nil, failure
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, failure
		}
	}
}

func (c *client) tryCatalog(ctx context.Context, path string, body []byte) (reply jsonx.Value, temporary bool, err error) {
	resp, err := c.post(ctx, path, "application/json", body)
	if err != nil {
		return nil, true, err
	}
	defer resp.Body.Close()
	if !succeeded(resp) {
		return nil, isTemporary(resp.StatusCode), c.statusFailure(resp)
	}
	data, err := c.ReadAll(resp.Body, maxCatalogBytes)
	if err != nil {
		return nil, providers.AsError(err).Kind == providers.KindNetwork, err
	}
	if traeaccount.IsWebPage(resp.Header, data) {
		return nil, false, c.webPage(resp.StatusCode)
	}
	if !traeaccount.Decode(data, &reply) {
		return nil, false, c.unreadable("a model list that is not a JSON object")
	}
	if isFailureCode(upstream.ParseError(reply).Code) {
		return nil, false, c.replyFailure(reply)
	}
	return reply, false, nil
}

func isTemporary(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}
