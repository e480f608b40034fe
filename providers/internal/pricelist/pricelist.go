// Package pricelist reads one vendor's part of the list at pricing_url, which has the
// form of models.dev's api.json. Nothing fails for want of that list.
package pricelist

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/statefile"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const (
	listLife   = 6 * time.Hour
	retryAfter = 30 * time.Minute

	// A chat may be waiting for the catalog, so a download goes on after the catalog has stopped waiting for it.
	briefWait       = 2 * time.Second
	longWait        = 10 * time.Second
	downloadTimeout = time.Minute

	maxListBytes = 64 << 20
	fileVersion  = 1
)

// Source says where a list is.
type Source struct {
	Address string
	// Vendor is a key at the list's top level.
	Vendor string
	// Header is sent with the request, and holds nothing of the user's.
	Header http.Header
	// Needed says that a model may not answer without the list, so that a first download is given longer.
	Needed bool
}

func (s Source) digest() string {
	sum := sha256.Sum256([]byte(s.Address + "#" + s.Vendor))
	return hex.EncodeToString(sum[:])
}

// List is safe for concurrent use. A nil one has no models.
type List struct {
	source Source
	env    providers.Env

	alive     context.Context
	stop      context.CancelFunc
	downloads sync.WaitGroup

	mu      sync.Mutex
	part    part
	retryAt time.Time
	running *download
}

// part is the vendor's, in memory and on disk.
type part struct {
	// Source is a digest, since the address may hold a secret.
	Source  string    `json:"source"`
	Fetched time.Time `json:"fetched"`
	Models  Models    `json:"models"`
}

// isValid is false for a time in the future, as after the clock was set back.
func (p part) isValid() bool {
	age := time.Since(p.Fetched)
	return age >= 0 && age < listLife
}

type download struct {
	started time.Time
	done    chan struct{}
}

// New reads nothing yet.
func New(env providers.Env, source Source) *List {
	alive, stop := context.WithCancel(context.Background())
	return &List{source: source, env: env, alive: alive, stop: stop}
}

// Close ends a download that is running.
func (l *List) Close() {
	if l == nil {
		return
	}
	l.mu.Lock()
	l.stop()
	l.mu.Unlock()
	l.downloads.Wait()
}

// Update starts a download if one is due, and does not wait for it.
func (l *List) Update(query providers.CatalogQuery) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running != nil || l.alive.Err() != nil {
		return
	}
	if !l.part.isValid() {
		l.load()
	}
	isDue := !l.part.isValid() && time.Now().After(l.retryAt)
	if !isDue && !query.Refresh {
		return
	}
	started := &download{started: time.Now(), done: make(chan struct{})}
	l.running = started
	l.downloads.Go(func() {
		defer close(started.done)
		l.download(query.ReadOnly)
	})
}

// Models returns the latest models, however old, or none. pending says that newer ones are on their way.
func (l *List) Models(ctx context.Context, query providers.CatalogQuery) (models Models, pending bool) {
	if l == nil {
		return nil, false
	}
	models, running := l.state()
	if running == nil {
		return models, false
	}
	waiting, cancel := context.WithDeadline(ctx, l.deadline(running, query, len(models) > 0))
	defer cancel()
	select {
	case <-running.done:
	case <-waiting.Done():
	}
	models, running = l.state()
	if running != nil && len(models) == 0 && l.env.Transient && ctx.Err() == nil {
		l.env.Log.Warn("the list at pricing_url has not arrived yet, so prices and limits may be unknown; a running gateway gives it longer")
	}
	return models, running != nil
}

// Held returns the models in memory or on disk, however old. It downloads nothing.
func (l *List) Held() Models {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.part.Models) == 0 {
		l.load()
	}
	return l.part.Models
}

func (l *List) state() (Models, *download) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.part.Models, l.running
}

// deadline is how long a catalog waits for a download.
func (l *List) deadline(running *download, query providers.CatalogQuery, hasOlder bool) time.Time {
	switch {
	case query.Refresh, l.source.Needed && !hasOlder:
		return running.started.Add(longWait)
	case hasOlder && !l.env.Transient: // a command ends before a download behind it would
		return running.started
	default:
		return running.started.Add(briefWait)
	}
}

func (l *List) download(readOnly bool) {
	models, err := l.fetch()
	fetched := part{Source: l.source.digest(), Fetched: time.Now().Round(0), Models: models} // without a monotonic reading, it ages while a laptop sleeps
	if err == nil {
		_ = l.file(readOnly).Save(fetched) // a failure is logged
	} else if l.alive.Err() == nil {
		l.env.Log.Warn("cannot read the list at pricing_url, so prices, limits and protocols may be unknown", "error", err.Error())
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = nil
	if err != nil {
		l.retryAt = time.Now().Add(retryAfter)
		return
	}
	l.part = fetched
}

// fetch words its own errors: the endpoint's would blame the vendor or the key.
func (l *List) fetch() (Models, error) {
	ctx, cancel := context.WithTimeout(l.alive, downloadTimeout)
	defer cancel()
	header := l.source.Header.Clone()
	header.Set("Accept-Encoding", "gzip")
	resp, err := upstream.Service{Name: "the list", HTTP: l.env.HTTP}.Do(ctx, l.source.Address, header, nil)
	if err != nil {
		return nil, errors.New("no reply came")
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the reply has HTTP status %d", resp.StatusCode)
	}
	return readVendor(withoutBOM(io.LimitReader(resp.Body, maxListBytes)), l.source.Vendor)
}

// load takes the part on disk, which another process may have renewed. The caller holds l.mu.
func (l *List) load() {
	if l.env.DataDir == "" {
		return
	}
	saved := l.file(true).Load() // a damaged file is only replaced
	if saved.Source == l.source.digest() && len(saved.Models) > 0 && saved.Fetched.After(l.part.Fetched) {
		l.part = saved
	}
}

func (l *List) file(readOnly bool) statefile.File[part] {
	return statefile.File[part]{
		Path:     filepath.Join(l.env.DataDir, "cache", "prices", l.env.ID+".json"),
		Version:  fileVersion,
		Log:      l.env.Log,
		ReadOnly: readOnly || l.env.DataDir == "",
	}
}
