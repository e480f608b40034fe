package doubao

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	catalogSuffix = ".models.json"
	// catalogVersion marks a file that holds the account's own menu. One without a
	// version, from 0.2.0 or the Node tool, lists the six known models for every account.
	catalogVersion = 1
)

// catalog keeps the models of the current login in memory, and in a file that the
// CLI shares. An expired list is served only when the menu cannot be had.
type catalog struct {
	dir string
	ttl time.Duration

	memory atomic.Pointer[heldCatalog]
	asking singleflight.Group
}

type heldCatalog struct {
	identity string
	// updated has no monotonic reading, so the copy ages while a laptop sleeps.
	updated time.Time
	models  []providers.Model
	// warning is set when the models stand in for a menu that failed.
	warning *providers.Error
}

type catalogFile struct {
	Version   int          `json:"version"`
	UpdatedAt int64        `json:"updatedAt"`
	Models    []catalogRow `json:"models"`
}

func (c *catalog) models(ctx context.Context, client *doubaoaccount.Client, query providers.CatalogQuery) (providers.Catalog, error) {
	identity := client.Identity()
	if query.Refresh {
		c.asking.Forget(identity)
	} else if held := c.load(identity); held != nil {
		return providers.Catalog{Models: held.models, FromCache: true, Warning: held.warning}, nil
	}
	// Requests share one lookup, so it outlives the one that began it. The client's timeout bounds it.
	answer := c.asking.DoChan(identity, func() (any, error) {
		return c.fetch(context.WithoutCancel(ctx), client, query)
	})
	select {
	case result := <-answer:
		fetched, _ := result.Val.(providers.Catalog)
		return fetched, result.Err
	case <-ctx.Done():
		return providers.Catalog{}, client.Broken(ctx.Err())
	}
}

// fetch changes no file unless it has read a menu.
func (c *catalog) fetch(ctx context.Context, client *doubaoaccount.Client, query providers.CatalogQuery) (providers.Catalog, error) {
	recorder := client.NewShape()
	rows, err := fetchMenu(ctx, client, recorder)
	held := &heldCatalog{identity: client.Identity(), updated: time.Now().Round(0)}
	if err != nil {
		failure := providers.AsError(recorder.Attach(err))
		if failure.Kind == providers.KindAuth || failure.Kind == providers.KindForbidden {
			return providers.Catalog{}, failure // no model would answer either
		}
		// The stand-in is held like a menu, so that not every request waits for the same failure.
		held.models = c.lastKnown(held.identity)
		held.warning = failure
		c.memory.Store(held)
		return providers.Catalog{Models: held.models, Shape: failure.Shape, Warning: failure}, nil
	}

	if query.Refresh {
		c.removeFiles()
	}
	if !query.ReadOnly {
		file := catalogFile{Version: catalogVersion, UpdatedAt: held.updated.UnixMilli(), Models: rows}
		_ = privatefile.Write(c.path(held.identity), jsonx.Indent(file)) // without the file, another process asks again
	}
	held.models = modelsOf(rows)
	c.memory.Store(held)
	return providers.Catalog{Models: held.models, Shape: recorder.String()}, nil
}

func (c *catalog) path(identity string) string { return filepath.Join(c.dir, identity+catalogSuffix) }

// fresh refuses a time in the future too, which a clock that was set back leaves behind.
func (c *catalog) fresh(updated time.Time) bool {
	age := time.Since(updated)
	return age >= 0 && age < c.ttl
}

// load returns nil for a miss.
func (c *catalog) load(identity string) *heldCatalog {
	if held := c.memory.Load(); held != nil && held.identity == identity && c.fresh(held.updated) {
		return held
	}
	file := c.read(identity)
	if file == nil || file.Version != catalogVersion || !c.fresh(time.UnixMilli(file.UpdatedAt)) {
		return nil
	}
	held := &heldCatalog{identity: identity, updated: time.UnixMilli(file.UpdatedAt), models: modelsOf(file.Models)}
	c.memory.Store(held)
	return held
}

// lastKnown returns this login's last list, however old, or else the built-in one.
func (c *catalog) lastKnown(identity string) []providers.Model {
	file, held := c.read(identity), c.memory.Load()
	inMemory := held != nil && held.identity == identity
	switch {
	case file != nil && (!inMemory || held.warning != nil || file.UpdatedAt >= held.updated.UnixMilli()):
		return modelsOf(file.Models)
	case inMemory:
		return held.models
	default:
		return modelsOf(knownModels())
	}
}

// read returns nil for a file that is missing, damaged or of a later version.
func (c *catalog) read(identity string) *catalogFile {
	var file catalogFile
	data, err := os.ReadFile(c.path(identity))
	if err != nil || jsonx.Unmarshal(data, &file) != nil || file.Version > catalogVersion || len(file.Models) == 0 {
		return nil
	}
	for i := range file.Models {
		row := &file.Models[i]
		if file.Version == 0 {
			row.migrate()
		}
		if !row.valid() {
			return nil
		}
	}
	return &file
}

// removeFiles forgets the catalogs of earlier logins too.
func (c *catalog) removeFiles() {
	files, _ := os.ReadDir(c.dir) // no directory, no files
	for _, file := range files {
		if strings.HasSuffix(file.Name(), catalogSuffix) {
			_ = os.Remove(filepath.Join(c.dir, file.Name())) // one that stays expires
		}
	}
}
