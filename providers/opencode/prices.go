package opencode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const (
	priceLife = 6 * time.Hour
	// A request may be waiting for the catalog, so a price list that cannot be
	// reached gets little time, and is not asked again with every catalog.
	priceTimeout = 10 * time.Second
	priceRetry   = 30 * time.Minute
)

// priceList is OpenCode's part of a list of many vendors' models. It is never modified.
type priceList struct {
	models  map[string]pricedModel
	expires time.Time
}

type pricedModel struct {
	Name     jsonx.Value `json:"name"`
	Provider struct {
		Package jsonx.Value `json:"npm"`
	} `json:"provider"`
	Cost struct {
		Input  jsonx.Value `json:"input"`
		Output jsonx.Value `json:"output"`
	} `json:"cost"`
	Limit struct {
		Context jsonx.Value `json:"context"`
		Output  jsonx.Value `json:"output"`
	} `json:"limit"`
	Modalities struct {
		Input []string `json:"input"`
	} `json:"modalities"`
}

func (m pricedModel) model(id string) endpoint.Facts {
	return endpoint.Facts{TakesImages: endpoint.Includes(m.Modalities.Input, "image"), Model: providers.Model{
		ID: id, DisplayName: jsonx.Text(m.Name),
		ContextWindow: upstream.Count(m.Limit.Context), MaxOutputTokens: upstream.Count(m.Limit.Output),
		Cost: endpoint.PriceCost(providers.Prices{Input: endpoint.Number(m.Cost.Input), Output: endpoint.Number(m.Cost.Output)}, "price list"),
	}}
}

// currentPrices never fails: without a new list it returns the last one, or none.
func (p *provider) currentPrices(ctx context.Context, refresh bool) map[string]pricedModel {
	var list priceList
	if last := p.prices.Load(); last != nil {
		list = *last
	}
	if p.pricingURL == "" || !refresh && time.Now().Before(list.expires) {
		return list.models
	}
	models, err := p.fetchPrices(ctx)
	switch {
	case err == nil:
		p.prices.Store(&priceList{models, time.Now().Add(priceLife)})
		return models
	case ctx.Err() == nil:
		p.log.Warn("cannot read the price list at pricing_url, so costs may be unknown and protocols guessed", "error", err.Error())
		p.prices.Store(&priceList{list.models, time.Now().Add(priceRetry)})
	}
	return list.models
}

// fetchPrices words its own errors: the endpoint's would blame OpenCode or the key.
func (p *provider) fetchPrices(ctx context.Context) (map[string]pricedModel, error) {
	ctx, cancel := context.WithTimeout(ctx, priceTimeout)
	defer cancel()
	body, status, err := p.remote.Fetch(ctx, p.pricingURL, endpoint.PublicHeader("application/json"), nil)
	if status == 0 {
		return nil, errors.New("no reply came")
	}
	if err != nil {
		return nil, fmt.Errorf("the reply, of HTTP status %d, is unusable", status)
	}
	var vendors struct {
		OpenCode struct {
			Models map[string]jsonx.Value `json:"models"`
		} `json:"opencode"`
	}
	if jsonx.Unmarshal(body, &vendors) != nil || len(vendors.OpenCode.Models) == 0 {
		return nil, errors.New("the reply lists no models under opencode")
	}
	models := map[string]pricedModel{}
	for id, row := range vendors.OpenCode.Models {
		var model pricedModel
		for _, field := range jsonx.Members(row) {
			_ = jsonx.Unmarshal(jsonx.Object([]jsonx.Member{field}), &model) // an odd price must not hide the protocol
		}
		models[id] = model
	}
	return models, nil
}
