package endpoint

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
)

const (
	maxSignatureBytes = 8 << 20
	// signatureOverhead is about what an entry takes besides its strings.
	signatureOverhead = 128
	signatureVersion  = 1
)

// signatures holds the newest entries that fit in maxSignatureBytes. The zero value is ready.
type signatures struct {
	mu     sync.Mutex
	loaded bool
	byKey  map[hostKey]*signature
	order  []*signature // oldest first
	bytes  int
	// fileBytes is zero if the file must be written whole before a line can be added.
	fileBytes int
}

// hostKey includes the host, so that a signature is not sent to a new base_url.
type hostKey struct {
	Host string `json:"host"`
	Key  Key    `json:",embed"`
}

// signature is one entry, and one line of the file.
type signature struct {
	Version int         `json:"version"`
	For     hostKey     `json:"for"`
	Saved   jsonx.Value `json:"value"`
	value   jsonx.Value
}

func (s *signature) size() int {
	return len(s.value) + len(s.For.Key.ID) + len(s.For.Key.Model) + signatureOverhead
}

func (s *signature) line() []byte { return append(jsonx.Marshal(s), '\n') }

// signatureFile grows by a line for each entry, so that a call does not wait for megabytes to be written.
type signatureFile struct {
	// path is empty if there is no data directory.
	path string
	// readOnly leaves the file to the gateway that is running.
	readOnly bool
	log      *slog.Logger
}

func signatureFileOf(env providers.Env) signatureFile {
	if env.DataDir == "" {
		return signatureFile{readOnly: true}
	}
	return signatureFile{path: filepath.Join(env.DataDir, "state", "signatures-"+env.ID+".jsonl"), readOnly: env.Transient, log: env.Log}
}

func (s *signatures) get(file signatureFile, key hostKey) jsonx.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load(file)
	if found := s.byKey[key]; found != nil {
		return found.value
	}
	return nil
}

func (s *signatures) put(file signatureFile, key hostKey, value, saved jsonx.Value) {
	entry := &signature{Version: signatureVersion, For: key, value: value.Clone(), Saved: saved.Clone()}
	if bytes.Equal(value, saved) {
		entry.Saved = entry.value
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load(file)
	s.add(entry)
	if len(saved) == 0 || file.readOnly {
		return
	}
	if err := s.save(file.path, entry); err != nil {
		s.fileBytes = 0
		file.log.Warn("cannot write a state file", "file", file.path, "error", err.Error())
	}
}

func (s *signatures) add(entry *signature) {
	s.byKey[entry.For] = entry
	s.order = append(s.order, entry)
	s.bytes += entry.size()
	for s.bytes > maxSignatureBytes {
		oldest := s.order[0]
		s.order[0] = nil
		s.order = s.order[1:]
		s.bytes -= oldest.size()
		if s.byKey[oldest.For] == oldest {
			delete(s.byKey, oldest.For)
		}
	}
}

// load reads the file once. It skips a line that it cannot use, such as one that a crash has cut.
func (s *signatures) load(file signatureFile) {
	if s.loaded {
		return
	}
	s.loaded = true
	s.byKey = map[hostKey]*signature{}
	if file.path == "" {
		return
	}
	data, err := os.ReadFile(file.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		file.log.Warn("cannot read a state file", "file", file.path, "error", err.Error())
	}
	for line := range bytes.Lines(data) {
		entry := &signature{}
		if jsonx.Unmarshal(line, entry) == nil && entry.Version == signatureVersion && jsonx.Present(entry.Saved) != nil {
			entry.value = entry.Saved
			s.add(entry)
		}
	}
	if bytes.HasSuffix(data, []byte("\n")) {
		s.fileBytes = len(data)
	}
}

func (s *signatures) save(path string, entry *signature) error {
	if s.fileBytes > 0 && s.fileBytes < 2*maxSignatureBytes {
		line := entry.line()
		if appendTo(path, line) == nil {
			s.fileBytes += len(line)
			return nil
		}
	}
	var data []byte
	for _, entry := range s.order {
		if len(entry.Saved) > 0 {
			data = append(data, entry.line()...)
		}
	}
	s.fileBytes = len(data)
	return privatefile.Write(path, data)
}

func appendTo(path string, line []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}
