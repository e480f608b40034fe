package doubao

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// catalogVersion marks a file that holds the account's own menu. One without a
// version, from 0.2.0 or the Node tool, lists the six known models for every account.
const catalogVersion = 1

var _ providers.Cacheable = (*provider)(nil)

type catalogFile struct {
	Version   int          `json:"version"`
	UpdatedAt int64        `json:"updatedAt"`
	Models    []catalogRow `json:"models"`
}

// Models always asks Doubao; the gateway caches the answer as CachePolicy says. If the
// menu cannot be read, it returns the built-in list with a warning.
func (p *provider) Models(ctx context.Context, _ providers.CatalogQuery) (providers.Catalog, error) {
	client, err := p.account.Client()
	if err != nil {
		return providers.Catalog{}, err
	}
	recorder := client.NewShape()
	rows, err := fetchMenu(ctx, client, recorder)
	if err == nil {
		file := catalogFile{Version: catalogVersion, UpdatedAt: time.Now().UnixMilli(), Models: rows}
		return providers.Catalog{Models: modelsOf(rows), Encoded: jsonx.Indent(file), Shape: recorder.String()}, nil
	}
	if ctx.Err() != nil {
		return providers.Catalog{}, client.Broken(ctx.Err())
	}
	failure := providers.AsError(recorder.Attach(err))
	if failure.Kind == providers.KindAuth || failure.Kind == providers.KindForbidden {
		return providers.Catalog{}, failure // no model would answer either
	}
	return providers.Catalog{Models: modelsOf(knownModels()), Shape: failure.Shape, Warning: failure}, nil
}

// CachePolicy lets the login's last menu replace the built-in list.
func (p *provider) CachePolicy(string) providers.CachePolicy {
	policy := providers.CachePolicy{
		Dir:      cmp.Or(p.settings.CacheDir, filepath.Join(p.env.DataDir, "cache", "doubao")),
		TTL:      p.settings.ModelCacheTTL,
		Fallback: true,
		Decode:   decodeCatalog,
	}
	if client, err := p.account.Client(); err == nil {
		policy.Identity = client.Identity()
	}
	return policy
}

// decodeCatalog returns no models for a file that is damaged or of a later version.
// A file without a version has no fetch time, so it serves only as a fallback.
func decodeCatalog(data []byte) (models []providers.Model, fetched time.Time) {
	var file catalogFile
	if err := jsonx.Unmarshal(data, &file); err != nil || file.Version > catalogVersion {
		return nil, time.Time{}
	}
	for i := range file.Models {
		row := &file.Models[i]
		if file.Version == 0 {
			row.migrate()
		}
		if !row.valid() {
			return nil, time.Time{}
		}
	}
	if file.Version != catalogVersion {
		return modelsOf(file.Models), time.Time{}
	}
	return modelsOf(file.Models), time.UnixMilli(file.UpdatedAt)
}
