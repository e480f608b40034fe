package trae

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

var _ providers.Cacheable = (*provider)(nil)

// cacheFile is a realm's model list on disk. The earlier Node tool uses the same format.
type cacheFile struct {
	UpdatedAt traeaccount.Millis `json:"updatedAt"`
	Models    []cacheRow         `json:"models"`
}

type cacheRow struct {
	ID         string        `json:"id"`
	Object     string        `json:"object"`
	Created    int64         `json:"created"`
	OwnedBy    string        `json:"owned_by"`
	Permission []jsonx.Value `json:"permission"`
	Root       string        `json:"root"`
	Parent     *string       `json:"parent"`
	Metadata   jsonx.Value   `json:"metadata"`
}

// cacheKey covers all that a catalog depends on, so that another account or
// version never sees this one's models. The order of the fields is part of it.
func cacheKey(realm traeaccount.Realm, access traeaccount.Access) string {
	sum := sha256.Sum256(jsonx.Marshal(struct {
		Realm     traeaccount.Realm `json:"realm"`
		UID       string            `json:"uid"`
		Host      string            `json:"host"`
		Version   string            `json:"version"`
		Functions []string          `json:"functions"`
	}{realm, cmp.Or(access.UID, "anonymous"), access.BaseURL, access.Product.AppVersion, functions()}))
	return hex.EncodeToString(sum[:12])
}

// CachePolicy allows no fallback: a list of Trae's is live or still valid.
// It needs no valid token, so a list from the cache renews none.
func (p *provider) CachePolicy(name string) providers.CachePolicy {
	r, err := p.realm(name)
	if err != nil {
		return providers.CachePolicy{}
	}
	policy := providers.CachePolicy{Dir: r.cacheDir, TTL: p.settings.ModelCacheTTL, Decode: r.decodeCache}
	if access, err := r.account.Access(); err == nil {
		policy.Identity = cacheKey(r.account.Realm(), access)
		policy.Ambiguous = access.UID == ""
	}
	return policy
}

func (r *realm) decodeCache(data []byte) (models []providers.Model, fetched time.Time) {
	var file cacheFile
	if !traeaccount.Decode(data, &file) {
		return nil, time.Time{}
	}
	for _, row := range file.Models {
		var model metadata
		if !traeaccount.Decode(row.Metadata, &model) || model.Realm != r.account.Realm() {
			return nil, time.Time{}
		}
		if row.ID == model.id() && model.function() != "" {
			models = append(models, model.model(row.Metadata))
		}
	}
	return models, file.UpdatedAt.Time()
}

// catalogOf returns the models, together with their cache file.
func catalogOf(listed []metadata) providers.Catalog {
	now := time.Now()
	file := cacheFile{UpdatedAt: traeaccount.Millis(now.UnixMilli())}
	var models []providers.Model
	for _, model := range listed {
		row := cacheRow{ID: model.id(), Object: "model", Created: now.Unix(), OwnedBy: "trae", Root: model.id(), Metadata: jsonx.Marshal(model)}
		file.Models = append(file.Models, row)
		models = append(models, model.model(row.Metadata))
	}
	return providers.Catalog{Models: models, Encoded: jsonx.Indent(file)}
}
