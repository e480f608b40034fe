package catalog

import (
	"bytes"
	"log/slog"
	"os"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/textfile"
	"github.com/xadapter/x-adapter/providers"
)

const savedVersion = 1

// savedFile is a declared provider's last list on disk.
type savedFile struct {
	Version int `json:"version"`
	// Settings is a digest, since some settings are secret. Keys are fingerprints.
	Settings string            `json:"settings"`
	Keys     []string          `json:"keys"`
	Models   []providers.Model `json:"models"`
}

// savedList lets the first chat after a restart go without a fetch. List does not use it.
// A nil one saves nothing.
type savedList struct {
	path     string
	source   listSource
	readOnly bool
	log      *slog.Logger

	mu     sync.Mutex
	loaded bool
	models []providers.Model
}

// load returns nil if the file is missing, damaged, of another version, or from other settings or keys.
func (s *savedList) load() []providers.Model {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.loaded {
		s.models = s.read()
		s.loaded = true
	}
	return s.models
}

func (s *savedList) read() []providers.Model {
	data, err := textfile.Read(s.path)
	if err != nil {
		return nil
	}
	var file savedFile
	if json.Unmarshal(data, &file) != nil || file.Version != savedVersion {
		return nil
	}
	digest, err := s.source.digest()
	if err != nil || digest != file.Settings || !s.source.sharesKey(file.Keys) {
		return nil
	}
	return file.Models
}

// save keeps a list that came from the upstream, and may be reused.
func (s *savedList) save(catalog providers.Catalog) {
	if s == nil || s.readOnly || catalog.ValidFor == 0 || catalog.FromCache || catalog.Warning != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.write(catalog.Models); err != nil {
		s.log.Warn("cannot write the model cache", "error", err)
	}
}

func (s *savedList) write(models []providers.Model) error {
	digest, err := s.source.digest()
	if err != nil {
		return err
	}
	file := savedFile{Version: savedVersion, Settings: digest, Keys: s.source.keys, Models: models}
	data, err := json.Marshal(file, json.OmitZeroStructFields(true))
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(s.path); bytes.Equal(old, data) { // a file that cannot be read is replaced
		return nil
	}
	return privatefile.Write(s.path, data)
}
