package openaiserver

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Ollama shortens a prompt that exceeds the window, and answers 200. It drops the oldest messages
// first, so even the usage that it reports may be well below the window. Its Chat Completions route
// cannot be told not to, but /api/chat can. So the prompt first goes there, for a reply of one token.
// Ollama keeps what it has read in its cache, and does not read it again for the real request.

// smallPromptBytes fits any usual window together with a template, since a token is at least a byte.
const smallPromptBytes = 1024

// CheckOllamaPrompt refuses a Chat Completions request whose prompt Ollama would cut.
func (s *Server) CheckOllamaPrompt(ctx context.Context, req *providers.Request, body []byte) error {
	if len(body) <= smallPromptBytes || !s.runsOnOllama(ctx, req) {
		return nil
	}
	trial, err := ollamaTrial(body)
	if err != nil {
		return nil //nolint:nilerr // Ollama refuses such a request itself, and says why
	}
	resp, err := s.Do(ctx, s.RootURL("api/chat"), s.Header("application/json", req.Key), trial)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		_, err = s.ReadAll(resp.Body, s.MaxEventBytes())
		return err
	}
	if strings.Contains(upstream.ReadError(resp).Message, "exceeds the context length") {
		return ollamaOverflow(s.ollamaWindow(ctx, req))
	}
	if resp.StatusCode != http.StatusBadRequest { // the real request gets the same 400
		s.log.Warn("Ollama did not say whether the prompt fits its window", "status", resp.StatusCode)
	}
	return nil
}

// FailIfCut is for an Ollama that could not be asked beforehand: a prompt that fills the window was cut.
func (s *Server) FailIfCut(ctx context.Context, req *providers.Request, events iter.Seq2[providers.Event, error]) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		for event, err := range events {
			if event.Usage != nil && event.Usage.Input > smallPromptBytes && s.runsOnOllama(ctx, req) {
				if window := s.ollamaWindow(ctx, req); event.Usage.Input == window {
					yield(providers.Event{}, ollamaOverflow(window))
					return
				}
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// ollamaWindow is for a model that has just been used, and so is loaded.
func (s *Server) ollamaWindow(ctx context.Context, req *providers.Request) int {
	ctx, cancel := context.WithTimeout(ctx, factsTimeout)
	defer cancel()
	return cmp.Or(s.loadedWindows(ctx, req.Key)[fullOllamaName(req.Model.ID)], req.Model.ContextWindow)
}

// ollamaOverflow starts with the words on which Claude Code compacts.
func ollamaOverflow(window int) *providers.Error {
	size := ""
	if window > 0 {
		size = fmt.Sprintf(" of %d tokens", window)
	}
	return &providers.Error{
		Kind: providers.KindBadRequest, Code: "context_length_exceeded",
		Message: "prompt is too long for Ollama's context window" + size,
		Hint:    "start Ollama with a larger OLLAMA_CONTEXT_LENGTH (or raise num_ctx, if the Modelfile sets it), or compact the conversation",
	}
}

// ollamaProbe remembers whether a server whose models the user has named is Ollama.
type ollamaProbe struct {
	mu       sync.Mutex
	answered bool
	isOllama bool
}

// runsOnOllama goes by the catalog. Models that the user has named come from no list, so
// a local server is then asked for its list, until it has answered once.
func (s *Server) runsOnOllama(ctx context.Context, req *providers.Request) bool {
	if !s.hasNamedModels {
		var known metadata
		return req.Model.Metadata != nil && jsonx.Unmarshal(req.Model.Metadata, &known) == nil && known.Server == ollamaServer
	}
	if !s.IsLocal() || isOllamaCloud(req.Model.ID) {
		return false
	}
	s.probe.mu.Lock()
	defer s.probe.mu.Unlock()
	if !s.probe.answered {
		ctx, cancel := context.WithTimeout(ctx, factsTimeout)
		defer cancel()
		body, status, _ := s.fetchList(ctx, req.Key)
		rows, _ := s.readList(body) // a server without a list is not Ollama
		s.probe.isOllama = allRows(rows, isOllamaRow)
		isDown := status == 0 && ctx.Err() != context.DeadlineExceeded
		s.probe.answered = !isDown && status < http.StatusInternalServerError
	}
	return s.probe.isOllama
}

// chatRequest is what Ollama makes its prompt from.
type chatRequest struct {
	Model    string        `json:"model"`
	Messages []chatMessage `json:"messages"`
	Tools    jsonx.Value   `json:"tools"`
	Effort   string        `json:"reasoning_effort"`
}

type chatMessage struct {
	Role      string      `json:"role"`
	Content   jsonx.Value `json:"content"`
	Reasoning string      `json:"reasoning"`
	Calls     []toolCall  `json:"tool_calls"`
	CallID    string      `json:"tool_call_id"`
}

type chatPart struct {
	Text  string `json:"text"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url"`
}

// toolCall has its arguments as a string in Chat Completions, and as an object in /api/chat.
type toolCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string      `json:"name"`
		Arguments jsonx.Value `json:"arguments"`
	} `json:"function"`
}

type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []ollamaMessage `json:"messages"`
	Tools    jsonx.Value     `json:"tools,omitzero"`
	Think    jsonx.Value     `json:"think,omitzero"`
	Stream   bool            `json:"stream"`
	Truncate bool            `json:"truncate"`
	Options  struct {
		MaxTokens int `json:"num_predict"`
	} `json:"options"`
}

type ollamaMessage struct {
	Role     string     `json:"role"`
	Content  string     `json:"content"`
	Thinking string     `json:"thinking,omitzero"`
	Images   []string   `json:"images,omitzero"`
	Calls    []toolCall `json:"tool_calls,omitzero"`
	CallID   string     `json:"tool_call_id,omitzero"`
	ToolName string     `json:"tool_name,omitzero"`
}

// ollamaTrial translates a request as Ollama itself does, so that both give the same prompt.
func ollamaTrial(body []byte) ([]byte, error) {
	var in chatRequest
	if err := jsonx.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	out := ollamaRequest{Model: in.Model, Tools: in.Tools}
	out.Options.MaxTokens = 1
	if in.Effort == "none" {
		out.Think = jsonx.Value("false")
	} else if in.Effort != "" {
		out.Think = jsonx.AppendString(nil, in.Effort)
	}
	toolNames := map[string]string{}
	for _, message := range in.Messages {
		converted, err := ollamaContent(message)
		if err != nil {
			return nil, err
		}
		for i := range message.Calls {
			function := &message.Calls[i].Function
			function.Arguments = jsonx.Value(jsonx.Text(function.Arguments))
			if !jsonx.IsObject(function.Arguments) {
				function.Arguments = jsonx.Value("{}")
			}
			toolNames[message.Calls[i].ID] = function.Name
		}
		last := &converted[len(converted)-1]
		last.Thinking = message.Reasoning
		last.Calls = message.Calls
		last.CallID = message.CallID
		last.ToolName = toolNames[message.CallID]
		out.Messages = append(out.Messages, converted...)
	}
	return jsonx.Marshal(out), nil
}

// ollamaContent returns a message for each part, and at least one.
func ollamaContent(message chatMessage) ([]ollamaMessage, error) {
	var parts []chatPart
	if message.Content.Kind() == '[' {
		if err := jsonx.Unmarshal(message.Content, &parts); err != nil {
			return nil, err
		}
	}
	if len(parts) == 0 {
		parts = []chatPart{{Text: jsonx.Text(message.Content)}}
	}
	messages := make([]ollamaMessage, len(parts))
	for i, part := range parts {
		messages[i] = ollamaMessage{Role: message.Role, Content: part.Text}
		if _, data, isInline := strings.Cut(part.Image.URL, ";base64,"); isInline {
			messages[i].Images = []string{data}
		}
	}
	return messages, nil
}
