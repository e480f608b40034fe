package catalog

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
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
func (l HiddenList) Has(id string) bool {
	return slices.ContainsFunc(l.IDs, func(hidden string) bool { return strings.EqualFold(strings.TrimSpace(hidden), id) })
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
