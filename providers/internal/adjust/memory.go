package adjust

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/internal/statefile"
	"github.com/xadapter/x-adapter/providers"
)

const (
	fileVersion = 1
	lockWait    = 2 * time.Second
	// maxPerModel bounds the file, since a client chooses the names of its unknown fields.
	maxPerModel = 64
)

// Memory is what one provider's models have taught. All providers and processes share one
// file, so each change is made to the file as it then is, under a lock.
type Memory struct {
	provider string
	address  string
	// file has no Path if there is no data directory.
	file statefile.File[map[string]storedProvider]

	// mu orders loading and changes. A request only reads models.
	mu     sync.Mutex
	models atomic.Pointer[byModel]
}

type byModel map[string][]Adjustment

type storedProvider struct {
	// Address is a fingerprint of base_url. What one server taught says nothing about another.
	Address string  `json:"address"`
	Models  byModel `json:"models"`
}

// NewMemory reads nothing until it is asked.
func NewMemory(env providers.Env, baseURL string) *Memory {
	m := &Memory{provider: env.ID, address: providers.Fingerprint(baseURL)}
	m.file.Version = fileVersion
	m.file.Log = env.Log
	if env.Log == nil {
		m.file.Log = slog.New(slog.DiscardHandler)
	}
	if env.DataDir != "" {
		m.file.Path = filepath.Join(env.DataDir, "state", "adjustments.json")
	}
	return m
}

// Of returns what is learnt of a model. The caller does not modify it.
func (m *Memory) Of(model string) []Adjustment {
	if models := m.models.Load(); models != nil {
		return (*models)[model]
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.loaded()[model]
}

func (m *Memory) loaded() byModel {
	if models := m.models.Load(); models != nil {
		return *models
	}
	var models byModel
	if stored := m.read()[m.provider]; stored.Address == m.address {
		models = stored.Models
	}
	m.models.Store(&models)
	return models
}

// read changes nothing, not even a damaged file, since doctor reads it too.
func (m *Memory) read() map[string]storedProvider {
	if m.file.Path == "" {
		return nil
	}
	file := m.file
	file.ReadOnly = true
	return file.Load()
}

// Remember adds adjustments that have led to a success. They hold in this process even if they cannot be stored.
func (m *Memory) Remember(model string, learnt []Adjustment) {
	if len(learnt) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, adjustment := range learnt {
		if !slices.Contains(m.loaded()[model], adjustment) {
			m.file.Log.Info("learnt an adjustment", "model", model, "adjustment", adjustment.String())
		}
	}
	m.models.Store(new(m.loaded().with(model, learnt)))
	_ = m.update(func(all map[string]storedProvider) { // a failure is logged
		stored := all[m.provider]
		if stored.Address != m.address {
			stored = storedProvider{Address: m.address}
		}
		stored.Models = stored.Models.with(model, learnt)
		all[m.provider] = stored
	})
}

func (b byModel) with(model string, learnt []Adjustment) byModel {
	models := byModel{}
	maps.Copy(models, b)
	all := with(models[model], learnt...)
	models[model] = all[max(len(all)-maxPerModel, 0):]
	return models
}

// Forget drops all that the provider's models have taught.
func (m *Memory) Forget() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.models.Store(&byModel{})
	if _, stored := m.read()[m.provider]; !stored {
		return nil
	}
	return m.update(func(all map[string]storedProvider) { delete(all, m.provider) })
}

func (m *Memory) update(change func(all map[string]storedProvider)) error {
	if m.file.Path == "" {
		return nil
	}
	unlock, err := m.lock()
	if err != nil {
		m.file.Log.Warn("cannot write a state file", "file", m.file.Path, "error", err.Error())
		return err
	}
	defer unlock()
	all := map[string]storedProvider{}
	maps.Copy(all, m.file.Load())
	change(all)
	return m.file.Save(all)
}

func (m *Memory) lock() (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(m.file.Path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	return filelock.File(ctx, m.file.Path+".lock")
}
