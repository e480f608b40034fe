package endpoint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/textfile"
)

// KeyPlaces says where the user wrote each key. Blank and repeated entries count, as they do in an editor.
func (e *Endpoint) KeyPlaces() (places []string) {
	if e.settings.APIKey != "" {
		return []string{"api_key"}
	}
	written, unit, source := e.settings.APIKeys, "entry", "api_keys"
	if path := e.settings.APIKeyFile; path != "" {
		data, _ := textfile.Read(path) // a file that has gone since has no lines to name
		written, unit, source = strings.Split(string(data), "\n"), "line", path
	}
	for _, key := range e.keys {
		at := slices.IndexFunc(written, func(text string) bool { return strings.TrimSpace(text) == key })
		if at < 0 {
			places = append(places, fmt.Sprintf("a former %s of %s", unit, source))
		} else {
			places = append(places, fmt.Sprintf("%s %d of %s", unit, at+1, source))
		}
	}
	return places
}

// keySetting names the setting that holds the keys, or would hold one.
func (e *Endpoint) keySetting() string {
	switch {
	case e.settings.APIKeyFile != "":
		return "api_key_file"
	case len(e.settings.APIKeys) > 0:
		return "api_keys"
	default:
		return "api_key"
	}
}
