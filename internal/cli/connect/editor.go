package connect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/internal/statefile"
	"github.com/xadapter/x-adapter/providers"
)

// Editor changes one client's files. An edit that fails leaves all of them as they were.
type Editor struct {
	Client Client
	Getenv func(string) string
	// StateDir holds the undo file.
	StateDir string
	Log      *slog.Logger
	// DryRun reports an edit without making it.
	DryRun bool
}

// Connect points the client at a target.
func (e Editor) Connect(ctx context.Context, target Target) (report Report, err error) {
	paths, unlock, err := e.begin(ctx)
	if err != nil {
		return Report{}, err
	}
	defer unlock()

	earlier := e.undoFile().Load()
	entries, docs, err := e.prepare(paths, earlier, target, &report)
	if err != nil {
		return Report{}, err
	}
	if e.DryRun || len(report.Files) == 0 {
		return report, nil
	}
	// The undo file is written first, so that a crash cannot lose the earlier values.
	if err := e.save(entries); err != nil {
		return Report{}, err
	}
	if err := writeAll(docs); err != nil {
		return Report{}, errors.Join(err, e.save(earlier))
	}
	e.dropPrevious(entries, paths)
	return report, nil
}

// ListIsOutdated reports whether Connect has written the client's files, and would now change its list of models.
func (e Editor) ListIsOutdated(ctx context.Context, target Target) bool {
	e.DryRun = true
	paths, unlock, err := e.begin(ctx)
	if err != nil {
		return false
	}
	defer unlock()

	earlier := e.undoFile().Load()
	if indexOfFile(earlier, paths[0]) < 0 {
		return false
	}
	var report Report
	if _, _, err := e.prepare(paths, earlier, target, &report); err != nil {
		return false
	}
	return slices.ContainsFunc(report.Files, FileChange.ChangesList)
}

// prepare edits the client's files in memory, and returns them with the new content of the undo file.
func (e Editor) prepare(paths []string, earlier []undoEntry, target Target, report *Report) (entries []undoEntry, docs []*document, err error) {
	var lasts []undoEntry
	var owns []*document
	for _, path := range paths {
		doc, err := open(path)
		if err != nil {
			return nil, nil, err
		}
		last := undoEntry{Path: path, Own: doc.onDisk, Written: doc.onDisk}
		if at := indexOfFile(earlier, path); at >= 0 {
			last = e.inForce(earlier[at], doc)
		}
		own := *doc
		if _, err := last.revert(&own); err != nil {
			return nil, nil, err
		}
		docs = append(docs, doc)
		lasts = append(lasts, last)
		owns = append(owns, &own)
	}

	entries = slices.Clone(earlier)
	holdsToken := target.Token != ""
	target = target.complete(e.Client.read(owns), e.Getenv)
	for i, settings := range e.Client.settings(target) {
		entry, err := apply(docs[i], owns[i], lasts[i], settings, holdsToken, report)
		if err != nil {
			return nil, nil, err
		}
		if len(lasts[i].Settings) > 0 {
			entry.Previous = &lasts[i]
		}
		if at := indexOfFile(entries, entry.Path); at >= 0 {
			entries[at] = entry
		} else {
			entries = append(entries, entry)
		}
	}
	report.noteAll(e.Client, target, docs, e.Getenv)
	return entries, docs, nil
}

func indexOfFile(entries []undoEntry, path string) int {
	return slices.IndexFunc(entries, func(r undoEntry) bool { return r.Path == path })
}

// inForce returns the entry that describes doc. The picker of a client that fetches its list also
// offers the models that came after the connect, so its model is ours as long as its provider is.
func (e Editor) inForce(entry undoEntry, doc *document) undoEntry {
	entry = entry.inForce(doc)
	if !e.Client.fetchesList {
		return entry
	}
	current := e.Client.read([]*document{doc}).Model
	at := slices.IndexFunc(entry.Settings, func(s setting) bool { return len(s.Choices) > 0 })
	if current != "" && at >= 0 {
		entry.Settings = slices.Clone(entry.Settings)
		entry.Settings[at].Choices = slices.Concat(entry.Settings[at].Choices, []string{current})
	}
	return entry
}

// dropPrevious records that the files at paths have been written.
func (e Editor) dropPrevious(entries []undoEntry, paths []string) {
	changed := false
	for i, entry := range entries {
		if entry.Previous != nil && slices.Contains(paths, entry.Path) {
			entries[i].Previous = nil
			changed = true
		}
	}
	if changed {
		_ = e.save(entries) // the undo file is valid without this too
	}
}

// apply puts settings into doc, in place of those of the last edit, and returns the new undo entry.
// own is doc without the last edit.
func apply(doc, own *document, last undoEntry, settings []setting, holdsToken bool, report *Report) (undoEntry, error) {
	before := *doc
	obsolete := slices.DeleteFunc(slices.Clone(last.Settings), func(old setting) bool {
		return slices.ContainsFunc(settings, func(s setting) bool { return old.Key.within(s.Key) })
	})
	for i, s := range settings {
		settings[i].Value = withNewlinesOf(doc.text, s.valueOver(own.source(s.Key)))
		if _, err := doc.put(s.Key, settings[i].Value); err != nil {
			return undoEntry{}, err
		}
		if s.Role == secret && holdsToken {
			doc.mode = private
		}
	}
	if _, err := last.restore(doc, obsolete); err != nil {
		return undoEntry{}, err
	}
	created := last.CreatedDirs
	if !doc.exists {
		doc.exists = true
		doc.mode = private
		created = slices.Concat(missingDirs(doc.path), created)
	}
	report.add(&before, doc, slices.Concat(obsolete, settings))
	return undoEntry{Path: doc.path, Own: own.edited(), Written: doc.edited(), Settings: settings, CreatedDirs: created}, nil
}

// Undo reverts every Connect in the directory that the client uses now.
func (e Editor) Undo(ctx context.Context) (report Report, err error) {
	paths, unlock, err := e.begin(ctx)
	if err != nil {
		return Report{}, err
	}
	defer unlock()

	var elsewhere []undoEntry
	var docs []*document
	var created []string
	for _, r := range e.undoFile().Load() {
		if filepath.Dir(r.Path) != filepath.Dir(paths[0]) {
			elsewhere = append(elsewhere, r)
			report.note("%s stays connected. To undo that, set the variable that leads %s there.", r.Path, e.Client.Title)
			continue
		}
		doc, err := open(r.Path)
		if err != nil {
			return Report{}, err
		}
		r = e.inForce(r, doc)
		before := *doc
		notes, err := r.revert(doc)
		if err != nil {
			return Report{}, err
		}
		report.add(&before, doc, r.Settings)
		report.Notes = append(report.Notes, notes...)
		docs = append(docs, doc)
		created = append(created, r.CreatedDirs...)
	}
	if e.DryRun || len(docs) == 0 {
		return report, nil
	}
	if err := writeAll(docs); err != nil {
		return Report{}, err
	}
	removeIfEmpty(created)
	return report, e.save(elsewhere)
}

// begin finds the client's files, and waits for any other edit to end.
func (e Editor) begin(ctx context.Context) (paths []string, unlock func(), err error) {
	if e.Getenv("HOME") == "" {
		return nil, nil, &providers.Error{Code: "client_config_unreadable", Message: "HOME is not set", Hint: "set it to your home directory"}
	}
	paths = e.Client.paths(e.Getenv)
	for i := range paths {
		paths[i], err = filepath.Abs(paths[i])
		if err != nil {
			return nil, nil, err
		}
	}
	if e.DryRun {
		return paths, func() {}, nil
	}
	if err := os.MkdirAll(e.StateDir, 0o700); err != nil {
		return nil, nil, e.notSaved(err)
	}
	unlock, err = filelock.Dir(ctx, e.StateDir)
	if err != nil {
		return nil, nil, e.notSaved(err)
	}
	return paths, unlock, nil
}

func (e Editor) undoFile() statefile.File[[]undoEntry] {
	path := filepath.Join(e.StateDir, "connect-"+e.Client.Name+".json")
	return statefile.File[[]undoEntry]{Path: path, Version: undoFileVersion, Log: e.Log, ReadOnly: e.DryRun}
}

func (e Editor) save(entries []undoEntry) error {
	if len(entries) == 0 {
		return e.notSaved(os.Remove(e.undoFile().Path))
	}
	return e.notSaved(e.undoFile().Save(entries))
}

func (e Editor) notSaved(cause error) error {
	if cause == nil {
		return nil
	}
	return &providers.Error{
		Code: "undo_record_not_saved", Message: fmt.Sprintf("cannot write %s: %v", e.undoFile().Path, cause), Err: cause,
		Hint: "check that the directory is yours and that the disk has room",
	}
}
