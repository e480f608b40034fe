package catalog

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
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/suggest"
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
		if id = strings.TrimSpace(id); id != "" && !changed.Has(id) && !slices.ContainsFunc(unhide, sameID(id)) {
			changed.IDs = append(changed.IDs, id)
		}
	}
	slices.Sort(changed.IDs)
	l.IDs = changed.IDs
}

// Hides reports whether a model or its provider is hidden.
func (h Hidden) Hides(route Route) bool {
	return h.Models.Has(route.ID) || h.Providers.Has(route.Provider.ID)
}

// ReadHidden reads config.json. A missing or empty file hides nothing.
func ReadHidden(path string) (Hidden, error) {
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
			Hint:    "mend the file, or delete it to show every model",
		}
	}
	return hidden, nil
}

// UpdateHidden applies change to config.json as it is once no other process is
// changing it. A file that cannot be read is left alone.
func UpdateHidden(ctx context.Context, path string, change func(*Hidden)) (Hidden, error) {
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
	lock := flock.New(filepath.Dir(target), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return Hidden{}, unsaved(err)
	}
	defer lock.Close()

	hidden, err := ReadHidden(path)
	if err != nil {
		return Hidden{}, err
	}
	change(&hidden)
	if err := replacePrivately(target, jsonx.Indent(hidden)); err != nil {
		return Hidden{}, unsaved(err)
	}
	return hidden, nil
}

// replacePrivately is renameio.WriteFile, but for the old file's mode, which that keeps.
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

// IdentifyModel returns the ID that a user's spelling stands for, among the hidden
// models and those on offer. If the provider cannot be asked now, the name is
// taken on trust and doubt says why.
func (s *Set) IdentifyModel(ctx context.Context, name string, hidden HiddenList) (id string, doubt, err error) {
	if name = strings.TrimSpace(name); hidden.Has(name) {
		return name, nil, nil
	}
	var options ListOptions
	if r := s.realmOf(strings.ToLower(name)); r != nil {
		if _, err := r.models(ctx, anyAge); err != nil {
			return name, err, ctx.Err()
		}
		options.Provider = r.entry.ID
	}
	known := slices.Clone(hidden.IDs)
	for _, route := range s.List(ctx, options).Routes {
		known = append(known, route.ID)
	}
	id, err = identify("model", name, known, "run `x-adapter models --all` for the list")
	return id, nil, err
}

// IdentifyProvider returns the ID that a user's spelling stands for, among the
// hidden providers and the configured ones.
func (s *Set) IdentifyProvider(name string, hidden HiddenList) (string, error) {
	configured := s.Config.ProviderIDs()
	return identify("provider", name, slices.Concat(configured, hidden.IDs), "the providers are "+strings.Join(configured, ", "))
}

func identify(kind, name string, known []string, hint string) (string, error) {
	if i := slices.IndexFunc(known, sameID(name)); i >= 0 {
		return known[i], nil
	}
	if near := suggest.Near(name, slices.Compact(slices.Sorted(slices.Values(known))), 3); len(near) > 0 {
		hint = "near matches: " + strings.Join(near, ", ")
	}
	return "", &providers.Error{Kind: providers.KindNotFound, Code: kind + "_not_found", Message: fmt.Sprintf("there is no %s %q", kind, name), Hint: hint}
}
