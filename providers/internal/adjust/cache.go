package adjust

import (
	"slices"
	"strings"
)

// PlacesMarkers reports whether the encoder must see to it that the request has cache markers.
func (d *Draft) PlacesMarkers() bool {
	return !d.NoMarkers && (d.forcesMarkers || isClaude(d.Model.ID))
}

// isClaude goes by the model's ID, which holds that name on every known relay.
func isClaude(modelID string) bool { return strings.Contains(strings.ToLower(modelID), "claude") }

var (
	markerRefusal = anyOf(`cache_control[^\n]{0,80}(?:not (?:supported|allowed|permitted|enabled)|unsupported|unknown|extra|不支持)`,
		`(?:not|n't) (?:support|allow)[^.]{0,40}(?:cache_control|prompt cach)`, `不支持[^。]{0,20}cache_control`)
	// partsRefusal counts too, since a marker needs a list of parts where a string would do.
	partsRefusal = anyOf(`content~[^\n]{0,60}(?:must|should) be (?:a |a valid )?string`, `content[^\n]{0,60}expected (?:a )?string`)
)

func refusedMarkers(w *words, d *Draft) []string {
	if slices.Contains(w.unknownFields(), "cache_control") || w.find(markerRefusal) != nil {
		return []string{""}
	}
	if d.PlacesMarkers() && w.find(partsRefusal) != nil {
		return []string{""}
	}
	return nil
}

// noMarkers leaves it to the encoder to name the client's own markers.
func noMarkers(d *Draft, _ string) {
	wouldPlace := d.PlacesMarkers()
	hadAutomatic := removeExtra(&d.Extra, "cache_control")
	if wouldPlace || hadAutomatic {
		d.Drop("cache_control")
	}
	d.NoMarkers = true
}
