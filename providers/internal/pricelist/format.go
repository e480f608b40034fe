package pricelist

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/suggest"
)

// Model is the part of a row that is of use, in the list's own form.
type Model struct {
	Name      jsonx.Value `json:"name,omitzero"`
	Reasoning *bool       `json:"reasoning,omitzero"`
	Provider  struct {
		// Package is the npm package that speaks the model's protocol.
		Package jsonx.Value `json:"npm,omitzero"`
	} `json:"provider,omitzero"`
	// Cost is in US dollars per million tokens.
	Cost struct {
		Input      jsonx.Value `json:"input,omitzero"`
		Output     jsonx.Value `json:"output,omitzero"`
		CacheRead  jsonx.Value `json:"cache_read,omitzero"`
		CacheWrite jsonx.Value `json:"cache_write,omitzero"`
	} `json:"cost,omitzero"`
	Limit struct {
		Context jsonx.Value `json:"context,omitzero"`
		Input   jsonx.Value `json:"input,omitzero"`
		Output  jsonx.Value `json:"output,omitzero"`
	} `json:"limit,omitzero"`
	Modalities struct {
		Input []string `json:"input,omitzero"`
	} `json:"modalities,omitzero"`
}

// Models are one vendor's, by ID. They are never modified.
type Models map[string]*Model

// Find returns nil for a model that is not listed. It allows for another letter
// case, and for the "models/" with which Gemini's IDs start.
func (m Models) Find(id string) *Model {
	if model := m[id]; model != nil {
		return model
	}
	id = strings.TrimPrefix(id, "models/")
	found := ""
	for listed := range m {
		if strings.EqualFold(listed, id) {
			found = max(found, listed) // the same choice every time, if there are several
		}
	}
	return m[found]
}

var errNotAList = errors.New("the reply is not a whole list in the form of models.dev")

// readVendor holds no other vendor's part in memory, and stops once it has its own.
func readVendor(list io.Reader, vendor string) (Models, error) {
	decoder := jsontext.NewDecoder(list, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if first, err := decoder.ReadToken(); err != nil || first.Kind() != '{' {
		return nil, errNotAList
	}
	var others []string
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadToken()
		if err != nil {
			return nil, errNotAList
		}
		if name.String() == vendor {
			return readModels(decoder, vendor)
		}
		others = append(others, name.String())
		if decoder.SkipValue() != nil {
			return nil, errNotAList
		}
	}
	if near := suggest.Near(vendor, others, 3); len(near) > 0 {
		return nil, fmt.Errorf("it has no vendor %q; near matches: %.60q", vendor, near)
	}
	return nil, fmt.Errorf("it has no vendor %q", vendor)
}

func readModels(decoder *jsontext.Decoder, vendor string) (Models, error) {
	part, err := decoder.ReadValue()
	if err != nil {
		return nil, errNotAList
	}
	var rows struct {
		ByID map[string]jsonx.Value `json:"models"`
	}
	if jsonx.Unmarshal(part, &rows) != nil || len(rows.ByID) == 0 {
		return nil, fmt.Errorf("it lists no models under %q", vendor)
	}
	models := Models{}
	for id, row := range rows.ByID {
		model := &Model{}
		for _, field := range jsonx.Members(row) {
			withField := *model
			if jsonx.Unmarshal(jsonx.Object([]jsonx.Member{field}), &withField) == nil { // an odd price must not hide the protocol
				*model = withField
			}
		}
		models[id] = model
	}
	delete(models, "")
	return models, nil
}

// withoutBOM is for a list of the user's own, as an editor saved it.
func withoutBOM(list io.Reader) io.Reader {
	const bom = "\uFEFF"
	buffered := bufio.NewReader(list)
	if start, _ := buffered.Peek(len(bom)); string(start) == bom {
		_, _ = buffered.Discard(len(bom)) // these bytes are buffered
	}
	return buffered
}
