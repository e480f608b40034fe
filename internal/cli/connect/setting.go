package connect

import (
	"net/url"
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
	// merge, if set, makes the value from the user's own.
	merge func(own string) string
}

type role string

const (
	secret role = "secret"
	// anchored is a key without which the client rejects the table that holds it.
	anchored role = "anchored"
	// piModels is a list whose elements may hold the user's headers.
	piModels role = "piModels"
)

func text(at key, value string) setting  { return setting{Key: at, Value: quote(value)} }
func token(at key, value string) setting { return setting{Key: at, Value: quote(value), Role: secret} }
func anchor(at key, value string) setting {
	return setting{Key: at, Value: quote(value), Role: anchored}
}
func number(at key, value int) setting { return setting{Key: at, Value: strconv.Itoa(value)} }

// show returns the value that a document has for the setting, with any credential redacted.
func (s setting) show(doc *document) string {
	source := doc.source(s.Key)
	switch {
	case source == "" || source == quote(noToken):
		return source
	case s.Role == secret:
		return redacted
	case s.Role == piModels:
		var models []piModel
		plain, err := hujson.Standardize([]byte(source))
		if err != nil {
			return redacted
		}
		if err := jsonx.Unmarshal(plain, &models); err != nil {
			return redacted
		}
		return string(jsonx.Marshal(models))
	}
	if address, err := url.Parse(doc.stringAt(s.Key)); err == nil && address.Host != "" && (address.User != nil || address.RawQuery != "") {
		return redacted
	}
	return source
}
