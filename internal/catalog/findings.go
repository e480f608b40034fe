package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"log/slog"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/statefile"
)

// findingStore holds the latest finding of every realm, across reloads and restarts.
type findingStore struct {
	file statefile.File[map[string]storedFinding]
	// saving keeps an older copy from being written after a newer one.
	saving sync.Mutex

	mu sync.Mutex
	// byRealm has a row for each realm of the set in force.
	byRealm map[string]storedFinding
	unsaved bool
}

type storedFinding struct {
	// Settings is a digest of those under which it was found.
	Settings string  `json:"settings"`
	Finding  finding `json:"finding"`
}

// findingSlot is one realm's place in the store.
type findingSlot struct {
	store    *findingStore
	name     string
	settings string
}

// adopt gives the realms of a set that has opened their findings. Those made under other settings are dropped.
func (s *findingStore) adopt(set *Set, log *slog.Logger, readOnly bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRealm == nil {
		path := filepath.Join(set.Config.DataDir, "state", "providers.json")
		s.file = statefile.File[map[string]storedFinding]{Path: path, Version: 1, Log: log, ReadOnly: readOnly}
		s.byRealm = s.file.Load()
	}
	adopted := map[string]storedFinding{}
	for i, entry := range set.Entries {
		settings := settingsDigest(set.Config.Providers[i], entry.Description.Keys, set.Config.Network)
		for _, r := range entry.realms {
			name := strings.TrimSuffix(entry.ID+"/"+r.name, "/")
			r.evidence = findingSlot{store: s, name: name, settings: settings}
			adopted[name] = storedFinding{Settings: settings}
			if old := s.byRealm[name]; old.Settings == settings {
				adopted[name] = old
			}
		}
	}
	s.byRealm = adopted
	set.findings = s
}

// settingsDigest covers all that can make a provider work or fail.
func settingsDigest(declared config.Provider, keys []string, network config.Network) string {
	digest := sha256.New()
	for _, part := range []any{declared.Factory.Type, declared.Settings, keys, network} {
		_ = json.NewEncoder(digest).Encode(part) // the other parts still count if one has no JSON form
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// latest is zero if nothing has been found under the slot's settings.
func (s findingSlot) latest() finding {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	if stored := s.store.byRealm[s.name]; stored.Settings == s.settings {
		return stored.Finding
	}
	return finding{}
}

// change reports whether more than the time has changed. Only that is worth a write at once.
func (s findingSlot) change(next func(last finding, now time.Time) finding) (isNews bool) {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	stored := s.store.byRealm[s.name]
	if stored.Settings != s.settings {
		return false // the call began before a reload changed the settings
	}
	last := stored.Finding
	stored.Finding = next(last, time.Now().UTC())
	if stored.Finding == last {
		return false
	}
	s.store.byRealm[s.name] = stored
	s.store.unsaved = true
	last.At = stored.Finding.At
	return stored.Finding != last
}

// save writes nothing unless something has changed. The store of a set that failed to open is nil.
func (s *findingStore) save() {
	if s == nil {
		return
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	unsaved := s.unsaved
	s.unsaved = false
	rows := maps.Clone(s.byRealm)
	s.mu.Unlock()
	if !unsaved {
		return
	}
	maps.DeleteFunc(rows, func(_ string, row storedFinding) bool { return row.Finding.Verdict == "" })
	_ = s.file.Save(rows) // it has been logged, and the findings hold in memory
}
