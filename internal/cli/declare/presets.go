// Package declare adds a provider's section to the user's config.toml, from a preset, and
// takes one out. Every other byte of the file stays, and a failure changes nothing.
package declare

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/xadapter/x-adapter/internal/suggest"
	"github.com/xadapter/x-adapter/providers"
)

//go:embed presets.toml
var presetsFile string

// KeyNeed says whether an endpoint takes an API key.
type KeyNeed string

// The values of KeyNeed.
const (
	KeyRequired KeyNeed = "required"
	KeyOptional KeyNeed = "optional"
	KeyNone     KeyNeed = "none"
)

// Preset is what is known about an endpoint before the user says anything.
type Preset struct {
	Name  string `toml:"name" json:"name"`
	Title string `toml:"title" json:"title"`
	Type  string `toml:"type" json:"type"`
	// BaseURL is empty if the user has to give it.
	BaseURL    string `toml:"base_url" json:"baseUrl,omitzero"`
	PricingURL string `toml:"pricing_url" json:"pricingUrl,omitzero"`
	// Models is for an endpoint without a usable list of its own.
	Models []string `toml:"models" json:"models,omitempty"`
	Key    KeyNeed  `toml:"key" json:"key"`
}

// Presets returns those whose type is one of factories.
func Presets(factories []providers.Factory) (presets []Preset) {
	var file struct {
		Presets []Preset `toml:"preset"`
	}
	if err := toml.NewDecoder(strings.NewReader(presetsFile)).DisallowUnknownFields().Decode(&file); err != nil {
		panic(err) // the file is part of the program
	}
	for _, preset := range file.Presets {
		preset.Key = cmp.Or(preset.Key, KeyRequired)
		if slices.ContainsFunc(factories, func(f providers.Factory) bool { return f.Type == preset.Type }) {
			presets = append(presets, preset)
		}
	}
	return presets
}

// FindPreset ignores case and punctuation, so that "llama.cpp" and "LM-Studio" are found.
// Its error does not quote name, which may be a key that was pasted in the wrong place.
func FindPreset(factories []providers.Factory, name string) (Preset, error) {
	punctuation := strings.NewReplacer(".", "", "-", "", "_", "", " ", "")
	wanted := punctuation.Replace(strings.ToLower(name))
	var names []string
	for _, preset := range Presets(factories) {
		if punctuation.Replace(preset.Name) == wanted {
			return preset, nil
		}
		names = append(names, preset.Name)
	}
	for _, factory := range factories {
		if factory.Implicit && strings.HasPrefix(wanted, factory.Type) {
			return Preset{}, &providers.Error{Code: "preset_not_found", Message: factory.Type + " is built in, and needs no preset", Hint: "to sign in, run: x-adapter setup"}
		}
	}
	hint := "the presets are " + strings.Join(names, ", ")
	if near := suggest.Near(name, names, 2); len(near) > 0 {
		hint = "did you mean " + strings.Join(near, " or ") + "? All: " + strings.Join(names, ", ")
	}
	return Preset{}, &providers.Error{Code: "preset_not_found", Message: "there is no such preset", Hint: hint}
}
