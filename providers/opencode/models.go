package opencode

import (
	"context"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return p.remote.Catalog(ctx, query, func() ([]endpoint.Facts, error) { return p.list(ctx) })
}

func (p *provider) NamedModels() []providers.Model { return p.remote.NamedModels() }

func (p *provider) list(ctx context.Context) ([]endpoint.Facts, error) {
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
	models := make([]endpoint.Facts, len(list.Data))
	for i, row := range list.Data {
		models[i].ID = jsonx.Text(row.ID)
	}
	return models, nil
}
