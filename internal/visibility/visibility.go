// Package visibility reads and edits config.json, which says what model lists leave out.
package visibility

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/textfile"
	"github.com/xadapter/x-adapter/providers"
)

// Hidden is config.json: what model lists leave out. A hidden model can still be called.
type Hidden struct {
	Models    HiddenList  `json:"model_visibility,omitzero,case:ignore"`
	Providers HiddenList  `json:"provider_visibility,omitzero,case:ignore"`
	Other     jsonx.Value `json:",embed"`
}

// HiddenList is one section of config.json.
type HiddenList struct {
	IDs   []string    `json:"hidden,case:ignore"`
	Other jsonx.Value `json:",embed"`
}

// Has reports whether id is in the list, in any letter case.
func (l HiddenList) Has(id string) bool { return slices.ContainsFunc(l.IDs, sameID(id)) }

func sameID(id string) func(string) bool {
	id = strings.TrimSpace(id)
	return func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), id) }
}

// Change adds and removes IDs. It keeps all others, since a model that is in no
// list today may be back tomorrow.
func (l *HiddenList) Change(hide, unhide []string) {
	changed := HiddenList{IDs: []string{}}
	for _, id := range slices.Concat(l.IDs, hide) {
		id = strings.TrimSpace(id)
		if id != "" && !changed.Has(id) && !slices.ContainsFunc(unhide, sameID(id)) {
			changed.IDs = append(changed.IDs, id)
		}
	}
	slices.Sort(changed.IDs)
	l.IDs = changed.IDs
}

// Hides reports whether a model or its provider is hidden.
func (h Hidden) Hides(route catalog.Route) bool {
	return h.Models.Has(route.ID) || h.Providers.Has(route.Provider.ID)
}

// Read reads config.json. A missing or empty file hides nothing.
func Read(path string) (Hidden, error) {
	data, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(data)) == 0 {
		return Hidden{}, nil
	}
	var hidden Hidden
	if err == nil {
		err = jsonx.Unmarshal(data, &hidden)
	}
	if err != nil {
		return Hidden{}, &providers.Error{
			Kind: providers.KindBadRequest, Code: "invalid_visibility_file", Err: err,
			Message: "cannot read " + path + ": " + jsonx.Explain(err).Error(),
			Hint:    "fix the file, or delete it to show every model",
		}
	}
	return hidden, nil
}

// Update locks config.json, reads it, applies change and saves the
// result. A file that cannot be read is left alone.
func Update(ctx context.Context, path string, change func(*Hidden)) (Hidden, error) {
	unsaved := func(cause error) error {
		return &providers.Error{
			Code: "visibility_not_saved", Message: fmt.Sprintf("cannot write %s: %v", path, cause), Err: cause,
			Hint: "check that the directory is yours and that the disk has room",
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Hidden{}, unsaved(err)
	}
	// The lock is on the directory: the file is replaced, and a lock file would litter.
	target := privatefile.LinkTarget(path)
	unlock, err := filelock.Dir(ctx, filepath.Dir(target))
	if err != nil {
		return Hidden{}, unsaved(err)
	}
	defer unlock()

	hidden, err := Read(path)
	if err != nil {
		return Hidden{}, err
	}
	change(&hidden)
	if err := replacePrivately(target, jsonx.Indent(hidden)); err != nil {
		return Hidden{}, unsaved(err)
	}
	return hidden, nil
}

// replacePrivately always sets mode 0600; renameio.WriteFile would keep the old file's mode.
func replacePrivately(path string, data []byte) error {
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}
