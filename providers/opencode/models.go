package opencode

import (
	"context"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return p.remote.Catalog(providers.ChatCompletions, func() ([]endpoint.Facts, error) {
		ids, err := p.modelIDs(ctx)
		if err != nil {
			return nil, err
		}
		prices := p.currentPrices(ctx, query.Refresh)
		models := make([]endpoint.Facts, len(ids))
		for i, id := range ids {
			priced, isListed := prices[id]
			npmPackage := jsonx.Text(priced.Provider.Package)
			if !isListed {
				npmPackage = guessPackage(id)
			}
			models[i] = priced.model(id)
			models[i].Protocol, models[i].Unsupported = protocolOf(npmPackage)
		}
		return models, nil
	})
}

func (p *provider) modelIDs(ctx context.Context) ([]string, error) {
	if len(p.models) > 0 {
		return p.models, nil
	}
	body, _, err := p.remote.Fetch(ctx, p.remote.URL(modelsPath), endpoint.PublicHeader("application/json"), nil)
	if err != nil {
		return nil, err
	}
	var list struct {
		Data []struct {
			ID jsonx.Value `json:"id"`
		} `json:"data"`
	}
	if jsonx.Unmarshal(body, &list) != nil {
		failure := p.remote.Invalid("something other than a model list")
		failure.Hint = "check base_url if you set it, or " + p.remote.ModelsHint()
		return nil, failure
	}
	ids := make([]string, len(list.Data))
	for i, row := range list.Data {
		ids[i] = jsonx.Text(row.ID)
	}
	return ids, nil
}
