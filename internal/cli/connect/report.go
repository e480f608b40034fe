package connect

import (
	"fmt"
	"slices"
)

// Report is what an edit changed, or would change. It holds no credential.
type Report struct {
	// Files is empty if there was nothing to change.
	Files []FileChange `json:"files"`
	// Notes are sentences for the user.
	Notes []string `json:"notes"`
}

// FileChange is the edit of one file.
type FileChange struct {
	Path string `json:"path"`
	// Action is "create", "change" or "remove".
	Action string `json:"action"`
	// Mode is the new mode in octal, if the file had another.
	Mode    string   `json:"mode,omitzero"`
	Changes []Change `json:"changes"`
}

// Change is one key, with its values as the file spells them. Empty means absent.
type Change struct {
	Key  string `json:"key"`
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
	// OfList says that the key is a part of the list of models.
	OfList bool `json:"-"`
}

// ChangesList reports whether the edit changes the list of models.
func (f FileChange) ChangesList() bool {
	return slices.ContainsFunc(f.Changes, func(change Change) bool { return change.OfList })
}

// add lists the settings in which two states of a file differ.
func (r *Report) add(before, after *document, settings []setting) {
	if before.edited().equal(after.edited()) {
		return
	}
	file := FileChange{Path: after.path, Action: "change"}
	switch {
	case !before.exists:
		file.Action = "create"
	case !after.exists:
		file.Action = "remove"
	case before.mode != after.mode:
		file.Mode = fmt.Sprintf("%04o", uint32(after.mode))
	}
	for _, s := range settings {
		if before.source(s.Key) != after.source(s.Key) {
			file.Changes = append(file.Changes, Change{Key: s.Key.String(), From: s.show(before), To: s.show(after), OfList: s.Role.isOfList()})
		}
	}
	r.Files = append(r.Files, file)
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
