package openaiserver

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// factsTimeout bounds all the questions that follow a model list. The list is of use without the answers.
const factsTimeout = 3 * time.Second

// program is a server that says more about its models on routes of its own.
type program struct {
	// wrote recognises a row of its list, so that no other server is asked for routes that it lacks.
	wrote func(row listedModel) bool
	// addFacts completes the models, which are in the order of the rows. It ignores failures.
	addFacts func(s *Server, ctx context.Context, key int, rows []listedModel, models []endpoint.Facts)
}

var programs = []program{
	{wrote: isOllamaRow, addFacts: (*Server).addOllamaFacts},
	{wrote: isLlamaRow, addFacts: (*Server).addLlamaFacts},
	{wrote: isLiteLLMRow, addFacts: (*Server).addLiteLLMFacts},
}

// metadata is Model.Metadata, for a model that a known server runs on its own machine.
type metadata struct {
	Server string `json:"localServer"`
}

func (s *Server) addFacts(ctx context.Context, key int, rows []listedModel, models []endpoint.Facts) {
	ctx, cancel := context.WithTimeout(ctx, factsTimeout)
	defer cancel()
	for _, known := range programs {
		if allRows(rows, known.wrote) {
			known.addFacts(s, ctx, key, rows, models)
			return
		}
	}
}

func allRows(rows []listedModel, test func(listedModel) bool) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(row listedModel) bool { return !test(row) })
}

// fetchJSON decodes the reply of a GET, or of a POST if there is a body.
func (s *Server) fetchJSON(ctx context.Context, key int, address string, body []byte, reply any) error {
	data, _, err := s.Fetch(ctx, address, s.Header("application/json", key), body)
	if err != nil {
		return err
	}
	return jsonx.Unmarshal(data, reply)
}

func isLlamaRow(row listedModel) bool { return jsonx.Text(row.OwnedBy) == "llamacpp" }

// validateLlamaKey asks a route that takes the key, since llama-server shows its model list to anyone.
// Only the server's own refusal counts: a proxy in front of it may pass on nothing but /v1.
func (s *Server) validateLlamaKey(ctx context.Context, key int) error {
	ctx, cancel := context.WithTimeout(ctx, factsTimeout)
	defer cancel()
	_, status, err := s.Fetch(ctx, s.RootURL("props"), s.Header("application/json", key), nil)
	if status == http.StatusUnauthorized && providers.AsError(err).Detail == "Invalid API Key" {
		return err
	}
	return nil
}

func (s *Server) addLlamaFacts(ctx context.Context, key int, rows []listedModel, models []endpoint.Facts) {
	var props struct {
		Settings struct {
			Window jsonx.Value `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities struct {
			Vision *bool `json:"vision"`
		} `json:"modalities"`
	}
	// A router's /props has no facts. It is not asked about one model, since it would load that model.
	_ = s.fetchJSON(ctx, key, s.RootURL("props"), nil, &props)
	for i := range models {
		model := &models[i]
		model.Metadata = jsonx.Marshal(metadata{Server: "llama.cpp"})
		model.ContextWindow = cmp.Or(model.ContextWindow, upstream.Count(props.Settings.Window), llamaSlotWindow(rows[i].Status))
		model.TakesImages = cmp.Or(props.Modalities.Vision, model.TakesImages)
	}
}

// llamaSlotWindow reads the command line with which a router starts a model.
// Slots that were asked for divide the context between them, unless they share one cache.
func llamaSlotWindow(status jsonx.Value) int {
	var command struct {
		Args []string `json:"args"`
	}
	if jsonx.Unmarshal(status, &command) != nil {
		return 0
	}
	number := func(flags ...string) int {
		i := slices.IndexFunc(command.Args, func(arg string) bool { return slices.Contains(flags, arg) })
		if i < 0 || i+1 == len(command.Args) {
			return 0
		}
		n, _ := strconv.Atoi(command.Args[i+1]) // zero is "unknown"
		return max(n, 0)
	}
	window := number("--ctx-size", "-c")
	slots := number("--parallel", "-np")
	if slots > 1 && !slices.Contains(command.Args, "--kv-unified") {
		return window / slots
	}
	return window
}

// isLiteLLMRow goes by the owner and the date that LiteLLM gives every model.
func isLiteLLMRow(row listedModel) bool {
	return jsonx.Text(row.OwnedBy) == "openai" && jsonx.Text(row.Created) == "1677610602"
}

// liteLLMInfo is about one deployment. LiteLLM writes null for what it does not know.
type liteLLMInfo struct {
	MaxInput  jsonx.Value `json:"max_input_tokens"`
	MaxOutput jsonx.Value `json:"max_output_tokens"`
	Vision    *bool       `json:"supports_vision"`
	Reasoning jsonx.Value `json:"supports_reasoning"`

	// These are in US dollars.
	Input      jsonx.Value `json:"input_cost_per_token"`
	Output     jsonx.Value `json:"output_cost_per_token"`
	CacheRead  jsonx.Value `json:"cache_read_input_token_cost"`
	CacheWrite jsonx.Value `json:"cache_creation_input_token_cost"`
}

// liteLLMPrices returns the prices on which a model's deployments agree.
// LiteLLM writes 0 for a model that it has no price for.
func liteLLMPrices(deployments []liteLLMInfo) providers.Prices {
	agreed := func(perToken func(liteLLMInfo) jsonx.Value) (common *float64) {
		for _, info := range deployments {
			price := endpoint.PerMillion(perToken(info))
			if price == nil || *price == 0 || common != nil && *common != *price {
				return nil
			}
			common = price
		}
		return common
	}
	return providers.Prices{
		Input:      agreed(func(info liteLLMInfo) jsonx.Value { return info.Input }),
		Output:     agreed(func(info liteLLMInfo) jsonx.Value { return info.Output }),
		CacheRead:  agreed(func(info liteLLMInfo) jsonx.Value { return info.CacheRead }),
		CacheWrite: agreed(func(info liteLLMInfo) jsonx.Value { return info.CacheWrite }),
	}
}

func (s *Server) addLiteLLMFacts(ctx context.Context, key int, _ []listedModel, models []endpoint.Facts) {
	var reply struct {
		Data []struct {
			Name string      `json:"model_name"`
			Info liteLLMInfo `json:"model_info"`
		} `json:"data"`
	}
	if s.fetchJSON(ctx, key, s.RootURL("model/info"), nil, &reply) != nil {
		return
	}
	deployments := map[string][]liteLLMInfo{}
	for _, row := range reply.Data {
		deployments[row.Name] = append(deployments[row.Name], row.Info)
	}
	for i := range models {
		model := &models[i]
		for _, info := range deployments[model.ID] { // a request may go to any of them
			model.ContextWindow = lowerLimit(model.ContextWindow, upstream.Count(info.MaxInput))
			model.MaxOutputTokens = lowerLimit(model.MaxOutputTokens, upstream.Count(info.MaxOutput))
			model.TakesImages = bothAble(model.TakesImages, info.Vision)
			model.Reasons = bothAble(model.Reasons, endpoint.Flag(info.Reasoning))
		}
		model.Prices = liteLLMPrices(deployments[model.ID])
	}
}

// lowerLimit returns the lower of two limits, of which zero is an unknown one.
func lowerLimit(a, b int) int {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// bothAble is false if either is, and unknown if neither is known.
func bothAble(a, b *bool) *bool {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a && *b)
}
