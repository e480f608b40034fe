package trae

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

const cacheSuffix = ".models.json"

// catalogCache keeps a realm's models in memory, and in files that the CLI and
// the earlier Node tool share. Nothing stale is ever served.
type catalogCache struct {
	realm  traeaccount.Realm
	dir    string
	ttl    time.Duration
	memory atomic.Pointer[cachedCatalog]
}

type cachedCatalog struct {
	key     string
	updated time.Time
	models  []providers.Model
}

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

func (c *catalogCache) path(key string) string { return filepath.Join(c.dir, key+cacheSuffix) }

// fresh refuses a time in the future too, which a clock that was set back leaves behind.
func (c *catalogCache) fresh(updated time.Time) bool {
	age := time.Since(updated)
	return age >= 0 && age < c.ttl
}

// load returns nil for a miss.
func (c *catalogCache) load(key string) []providers.Model {
	if held := c.memory.Load(); held != nil && held.key == key && c.fresh(held.updated) {
		return held.models
	}
	var file cacheFile
	data, err := os.ReadFile(c.path(key))
	if err != nil || !traeaccount.Decode(data, &file) || !c.fresh(file.UpdatedAt.Time()) {
		return nil
	}
	var models []providers.Model
	for _, row := range file.Models {
		var model metadata
		if !traeaccount.Decode(row.Metadata, &model) || model.Realm != c.realm {
			return nil
		}
		if row.ID == model.id() && model.function() != "" {
			models = append(models, model.model(row.Metadata))
		}
	}
	if models != nil {
		c.remember(key, file, models)
	}
	return models
}

// store returns the models even when the error says that the file was not written.
func (c *catalogCache) store(key string, listed []metadata, readOnly bool) ([]providers.Model, error) {
	now := time.Now()
	file := cacheFile{UpdatedAt: traeaccount.Millis(now.UnixMilli())}
	var models []providers.Model
	for _, model := range listed {
		row := cacheRow{ID: model.id(), Object: "model", Created: now.Unix(), OwnedBy: "trae", Root: model.id(), Metadata: jsonx.Marshal(model)}
		file.Models, models = append(file.Models, row), append(models, model.model(row.Metadata))
	}
	c.remember(key, file, models)
	if readOnly {
		return models, nil
	}
	return models, privatefile.Write(c.path(key), jsonx.Indent(file))
}

// remember keeps the file's time, which has no monotonic reading: the cache
// goes on ageing while a laptop sleeps.
func (c *catalogCache) remember(key string, file cacheFile, models []providers.Model) {
	c.memory.Store(&cachedCatalog{key: key, updated: file.UpdatedAt.Time(), models: models})
}

// clear forgets the catalogs of every account that the realm has had.
func (c *catalogCache) clear() {
	c.memory.Store(nil)
	files, _ := os.ReadDir(c.dir) // no directory, no files
	for _, file := range files {
		if strings.HasSuffix(file.Name(), cacheSuffix) {
			_ = os.Remove(filepath.Join(c.dir, file.Name())) // a refresh does not read what stays
		}
	}
}
