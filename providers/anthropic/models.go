package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/messagesapi"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const maxPages = 50

type page struct {
	Data    []jsonx.Value `json:"data"`
	HasMore bool          `json:"has_more"`
	LastID  string        `json:"last_id"`
}

type listedModel struct {
	ID           string      `json:"id"`
	Name         string      `json:"display_name"`
	Lifecycle    string      `json:"lifecycle"`
	MaxInput     jsonx.Value `json:"max_input_tokens"`
	MaxOutput    jsonx.Value `json:"max_tokens"`
	Context      jsonx.Value `json:"context_length"` // lists in OpenAI's shape
	Capabilities struct {
		Images  support `json:"image_input"`
		Schemas support `json:"structured_outputs"`
		Effort  struct {
			Low    support `json:"low"`
			Medium support `json:"medium"`
			High   support `json:"high"`
			XHigh  support `json:"xhigh"`
			Max    support `json:"max"`
		} `json:"effort"`
		Thinking struct {
			Types struct {
				Adaptive support `json:"adaptive"`
				Enabled  support `json:"enabled"`
			} `json:"types"`
		} `json:"thinking"`
	} `json:"capabilities"`
}

// support is neither yes nor no in a list that does not mention it.
type support struct {
	Supported *bool `json:"supported"`
}

func (s support) yes() bool { return s.Supported != nil && *s.Supported }
func (s support) no() bool  { return s.Supported != nil && !*s.Supported }

func (m *listedModel) facts() endpoint.Facts {
	can := &m.Capabilities
	traits := messagesapi.Traits{NoSchemas: can.Schemas.no()}
	switch types := can.Thinking.Types; {
	case types.Adaptive.yes():
		traits.Thinking = messagesapi.Adaptive
	case types.Enabled.yes():
		traits.Thinking = messagesapi.Budgeted
	case types.Enabled.no():
		traits.Thinking = messagesapi.NoThinking
	}
	model := providers.Model{
		ID: m.ID, DisplayName: m.Name, Metadata: jsonx.Marshal(traits),
		ContextWindow: cmp.Or(upstream.Count(m.MaxInput), upstream.Count(m.Context)), MaxOutputTokens: upstream.Count(m.MaxOutput),
	}
	for _, level := range []struct {
		name string
		support
	}{{"low", can.Effort.Low}, {"medium", can.Effort.Medium}, {"high", can.Effort.High}, {"xhigh", can.Effort.XHigh}, {"max", can.Effort.Max}} {
		if level.yes() {
			model.ReasoningLevels = append(model.ReasoningLevels, level.name)
		}
	}
	if m.Lifecycle == "retired" {
		model.Unsupported = "the model has been retired"
	}
	facts := endpoint.Facts{Model: model, TakesImages: can.Images.Supported}
	if len(model.ReasoningLevels) > 0 {
		facts.Reasons = new(true)
	} else if traits.Thinking != "" {
		facts.Reasons = new(traits.Thinking != messagesapi.NoThinking)
	}
	return facts
}

func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return p.Catalog(ctx, query, func() ([]endpoint.Facts, error) { return p.list(ctx, query.Key) })
}

func (p *provider) list(ctx context.Context, key int) (models []endpoint.Facts, err error) {
	after := ""
	for range maxPages {
		listed, _, err := p.page(ctx, key, after)
		if err != nil {
			return nil, err
		}
		for _, row := range listed.Data {
			var model listedModel
			_ = jsonx.Unmarshal(row, &model) // an odd row keeps the fields before the odd one
			models = append(models, model.facts())
		}
		if !listed.HasMore || listed.LastID == "" || listed.LastID == after {
			return models, nil
		}
		after = listed.LastID
	}
	return nil, p.Invalid("a model list without an end")
}

func (p *provider) page(ctx context.Context, key int, after string) (listed page, status int, err error) {
	address, query := p.URL(p.version+"models"), "limit=1000"
	if after != "" {
		query += "&after_id=" + url.QueryEscape(after)
	}
	if strings.Contains(address, "?") { // base_url has a query of its own
		address += "&" + query
	} else {
		address += "?" + query
	}
	body, status, err := p.Fetch(ctx, address, p.messages.Header("application/json", key), nil)
	if err == nil && (jsonx.Unmarshal(body, &listed) != nil || listed.Data == nil) {
		err = p.Invalid("something other than a model list")
	}
	if err != nil && (status == http.StatusOK || lacksRoute(status)) {
		failure := providers.AsError(err)
		failure.Hint = "check base_url; if the endpoint has no list of models, " + p.ModelsHint()
		return page{}, status, failure
	}
	return listed, status, err
}

// Validate asks for the model list, or has tokens counted where there is none. Both are free.
func (p *provider) Validate(ctx context.Context, key int) error {
	_, status, err := p.page(ctx, key, "")
	if lacksRoute(status) && len(p.named) > 0 {
		probe := `{"model":` + string(jsonx.Marshal(p.named[0])) + `,"messages":[{"role":"user","content":"Hello."}]}`
		_, status, err = p.Fetch(ctx, p.URL(p.version+"messages/count_tokens"), p.messages.Header("application/json", key), []byte(probe))
	}
	if lacksRoute(status) {
		return endpoint.Unsupported(p.Name + " has no route to try a key on without spending tokens")
	}
	return err
}

// ValidatesWithoutKey reports whether the route that Validate asks is public.
func (p *provider) ValidatesWithoutKey(ctx context.Context) bool {
	return p.Validate(ctx, p.NoKey()) == nil
}

func lacksRoute(status int) bool {
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented
}
