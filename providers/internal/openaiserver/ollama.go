package openaiserver

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const (
	ollamaServer = "ollama"
	// ollamaQuestions is how many models Ollama is asked about at a time.
	ollamaQuestions = 4
)

// isOllamaRow goes by Ollama's names: [host/][namespace/]model:tag, owned by the namespace.
func isOllamaRow(row listedModel) bool {
	path := strings.Split(row.ID, "/")
	namespace := "library"
	if len(path) > 1 {
		namespace = path[len(path)-2]
	}
	return strings.Contains(path[len(path)-1], ":") && jsonx.Text(row.OwnedBy) == namespace
}

// isOllamaCloud is true of a model that Ollama passes on to its paid service.
func isOllamaCloud(id string) bool {
	return strings.HasSuffix(id, ":cloud") || strings.HasSuffix(id, "-cloud")
}

// ollamaModel is the reply of /api/show.
type ollamaModel struct {
	// Parameters has a line for each of the Modelfile's, such as "num_ctx 8192".
	Parameters   string                 `json:"parameters"`
	Capabilities []string               `json:"capabilities"`
	Info         map[string]jsonx.Value `json:"model_info"`
	RemoteHost   string                 `json:"remote_host"`
}

// trainedWindow is the most that Ollama gives the model, whatever it is asked for.
func (m ollamaModel) trainedWindow() int {
	return upstream.Count(m.Info[jsonx.Text(m.Info["general.architecture"])+".context_length"])
}

// modelfileWindow is zero if the Modelfile leaves the window to the server, which does not publish its default.
func (m ollamaModel) modelfileWindow() int {
	for line := range strings.Lines(m.Parameters) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == "num_ctx" {
			return lowerLimit(upstream.Count(jsonx.AppendString(nil, words[1])), m.trainedWindow())
		}
	}
	return 0
}

func (s *Server) addOllamaFacts(ctx context.Context, key int, _ []listedModel, models []endpoint.Facts) {
	loaded := s.loadedWindows(ctx, key)
	slots := make(chan struct{}, ollamaQuestions)
	var asking sync.WaitGroup
	for i := range models {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			s.describeOllamaModel(ctx, key, &models[i], loaded[fullOllamaName(models[i].ID)])
		})
	}
	asking.Wait()
}

func (s *Server) describeOllamaModel(ctx context.Context, key int, model *endpoint.Facts, loadedWindow int) {
	var shown ollamaModel
	question := jsonx.Object([]jsonx.Member{{Name: "model", Value: jsonx.AppendString(nil, model.ID)}})
	_ = s.fetchJSON(ctx, key, s.RootURL("api/show"), question, &shown) // without it, less is known
	model.TakesImages = endpoint.Includes(shown.Capabilities, "vision")
	model.Reasons = endpoint.Includes(shown.Capabilities, "thinking")
	if shown.RemoteHost != "" || isOllamaCloud(model.ID) {
		model.ContextWindow = shown.trainedWindow()
		return
	}
	model.Metadata = jsonx.Marshal(metadata{Server: ollamaServer})
	// The Modelfile goes first, since another program may have loaded the model with a window of its own.
	model.ContextWindow = cmp.Or(shown.modelfileWindow(), loadedWindow)
}

// loadedWindows returns the window of each model that is in memory, by its fullOllamaName.
func (s *Server) loadedWindows(ctx context.Context, key int) map[string]int {
	var reply struct {
		Models []struct {
			Name   string      `json:"name"`
			Window jsonx.Value `json:"context_length"`
		} `json:"models"`
	}
	_ = s.fetchJSON(ctx, key, s.RootURL("api/ps"), nil, &reply) // without it, none is known
	windows := map[string]int{}
	for _, model := range reply.Models {
		windows[fullOllamaName(model.Name)] = upstream.Count(model.Window)
	}
	return windows
}

// fullOllamaName is the same for each spelling that Ollama takes for a model.
func fullOllamaName(name string) string {
	if !strings.Contains(name, ":") {
		name += ":latest"
	}
	return strings.ToLower(name)
}
