package connect

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/tailscale/hujson"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const redacted = "<redacted>"

// setting is one key that a client needs. The undo file holds those that were written.
type setting struct {
	Key key `json:"key"`
	// Value is source text. Empty means that the key must not be there.
	Value string `json:"value"`
	Role  role   `json:"role,omitzero"`
	// Choices are the models that the client's picker may save under the key. They are ours as much as Value is.
	Choices []string `json:"choices,omitempty"`
	// merge, if set, makes the value from the user's own.
	merge func(own string) string
}

type role string

const (
	secret role = "secret"
	// anchored is a key without which the client rejects the table that holds it.
	anchored role = "anchored"
	// listed is a part of the list of models.
	listed role = "listed"
	// piModels and openCodeEntry are too, and may hold the user's headers.
	piModels      role = "piModels"
	openCodeEntry role = "openCodeEntry"
)

func (r role) isOfList() bool { return r == listed || r == piModels || r == openCodeEntry }

func text(at key, value string) setting  { return setting{Key: at, Value: quote(value)} }
func token(at key, value string) setting { return setting{Key: at, Value: quote(value), Role: secret} }
func anchor(at key, value string) setting {
	return setting{Key: at, Value: quote(value), Role: anchored}
}
func number(at key, value int) setting { return setting{Key: at, Value: strconv.Itoa(value)} }

// valueOver returns the value to write in place of the user's own, which may be empty.
func (s setting) valueOver(own string) string {
	if s.merge != nil {
		return s.merge(own)
	}
	return s.Value
}

// isIn reports whether a document has a value of ours for the setting.
func (s setting) isIn(doc *document) bool {
	return doc.holds(s.Key, s.Value) || slices.Contains(s.Choices, doc.stringAt(s.Key))
}

// show returns the value that a document has for the setting, with any credential redacted.
func (s setting) show(doc *document) string {
	source := doc.source(s.Key)
	switch {
	case source == "" || source == quote(noToken):
		return source
	case s.Role == secret:
		return redacted
	case s.Role == piModels:
		return knownFields[[]piModel](source)
	case s.Role == openCodeEntry:
		return knownFields[openCodeModel](source)
	}
	if address, err := url.Parse(doc.stringAt(s.Key)); err == nil && address.Host != "" && (address.User != nil || address.RawQuery != "") {
		return redacted
	}
	return source
}

// knownFields returns a JSON value with only the fields of T.
func knownFields[T any](source string) string {
	plain, err := hujson.Standardize([]byte(source))
	if err != nil {
		return redacted
	}
	var known T
	if err := jsonx.Unmarshal(plain, &known); err != nil {
		return redacted
	}
	return string(jsonx.Marshal(known))
}
