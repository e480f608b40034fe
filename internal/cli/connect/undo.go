package connect

import (
	"fmt"
	"slices"
)

// undoFileVersion is the format of the undo file.
const undoFileVersion = 1

// undoEntry is one entry of the undo file: how to revert the edit of one client file.
type undoEntry struct {
	Path string `json:"path"`
	// Own is the file without our settings, and Written the file as we left it.
	Own      snapshot  `json:"own"`
	Written  snapshot  `json:"written"`
	Settings []setting `json:"settings"`
	// CreatedDirs are deepest first.
	CreatedDirs []string `json:"createdDirs,omitempty"`
	// Previous is the entry that this one replaces. It is kept until the client's file has been written.
	Previous *undoEntry `json:"previous,omitzero"`
}

// inForce returns the entry that describes doc. That is the previous one if a
// connect was killed after it had saved this entry, and before it had written the file.
func (r undoEntry) inForce(doc *document) undoEntry {
	previous := r.Previous
	r.Previous = nil
	if previous == nil || string(doc.onDisk.Content) == string(r.Written.Content) {
		return r
	}
	// The file may have been edited since, so its settings decide.
	if previous.settingsHeldBy(doc) > r.settingsHeldBy(doc) {
		return *previous
	}
	return r
}

func (r undoEntry) settingsHeldBy(doc *document) (count int) {
	for _, s := range r.Settings {
		if doc.holds(s.Key, s.Value) {
			count++
		}
	}
	return count
}

// revert takes our settings out of doc. It returns a note for each that has to stay.
func (r undoEntry) revert(doc *document) (notes []string, err error) {
	if !doc.exists {
		return nil, nil
	}
	mode := doc.mode
	if string(doc.edited().Content) == string(r.Written.Content) {
		err = doc.load(r.Own)
	} else {
		notes, err = r.restore(doc, r.Settings)
	}
	switch {
	case !r.Own.Exists && blank(doc.text):
		return notes, doc.load(snapshot{})
	case r.Own.Exists && mode == r.Written.Mode && !r.leavesSecret(doc):
		mode = r.Own.Mode
	}
	doc.mode = mode
	return notes, err
}

// own returns the user's file, without our settings, as a document.
func (r undoEntry) own(like *document) (*document, error) {
	own := *like
	err := own.load(r.Own)
	return &own, err
}

// leavesSecret reports whether doc holds a token that the user's own file did not.
func (r undoEntry) leavesSecret(doc *document) bool {
	own, err := r.own(doc)
	return err != nil || slices.ContainsFunc(r.Settings, func(s setting) bool {
		return s.Role == secret && doc.source(s.Key) != "" && doc.source(s.Key) != own.source(s.Key)
	})
}

// restore gives settings their earlier values one by one, unless the user has changed them.
func (r undoEntry) restore(doc *document, settings []setting) (notes []string, err error) {
	own, err := r.own(doc)
	if err != nil {
		return nil, fmt.Errorf("the undo file of %s is damaged, at %w", r.Path, err)
	}
	var anchors []setting
	for _, s := range slices.Backward(settings) {
		earlier := own.source(s.Key)
		if doc.holds(s.Key, earlier) {
			continue
		}
		switch {
		case !s.isIn(doc) && s.Role == piModels:
			if _, err := doc.put(s.Key, withoutOurs(doc.source(s.Key), s.Value, earlier)); err != nil {
				return nil, err
			}
		case !s.isIn(doc):
			notes = append(notes, fmt.Sprintf("%s has been changed in %s since, and stays as it is.", s.Key, doc.path))
		case s.Role == anchored && earlier == "":
			anchors = append(anchors, s)
		default:
			if err := restoreKey(doc, own, s.Key); err != nil {
				return nil, err
			}
		}
	}
	if len(anchors) > 0 {
		table := anchors[0].Key.parent() // a file has one table of ours
		if doc.size(table) > len(anchors)+own.size(table) {
			return append(notes, fmt.Sprintf("%s holds settings of yours, and stays in %s with the keys that they need.", table, doc.path)), nil
		}
	}
	for _, s := range anchors {
		if err := restoreKey(doc, own, s.Key); err != nil {
			return nil, err
		}
	}
	return notes, nil
}

// restoreKey copies a key from own, and removes the tables that were made only for it.
func restoreKey(doc, own *document, at key) error {
	if _, err := doc.put(at, own.source(at)); err != nil {
		return err
	}
	for table := at.parent(); len(table) > 0; table = table.parent() {
		_, existedBefore := lookup(own.tree, table)
		isEmpty := doc.size(table) == 0 && blank(doc.source(table))
		if existedBefore || !isEmpty {
			return nil
		}
		if _, err := doc.put(table, ""); err != nil {
			return err
		}
	}
	return nil
}
