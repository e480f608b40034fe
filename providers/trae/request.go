package trae

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const defaultMaxTokens = 32768

// chatRequest has every field that may be sent: Trae can refuse a request for an extra one.
type chatRequest struct {
	Messages      []message `json:"messages"`
	Function      string    `json:"function"`
	ConfigName    string    `json:"config_name"`
	Model         string    `json:"model"`
	ModelName     string    `json:"model_name"`
	Stream        bool      `json:"stream"`
	RequestID     string    `json:"request_id"`
	SessionID     string    `json:"session_id"`
	MaxTokens     int       `json:"max_tokens"`
	ParallelCalls bool      `json:"parallel_tool_calls"`
	Effort        string    `json:"reasoning_effort,omitzero"`
	Tools         []tool    `json:"tools,omitzero"`
	ToolChoice    string    `json:"tool_choice,omitzero"`

	// mayBeEmpty is not sent. After tool results, a model may have nothing to add.
	mayBeEmpty bool
}

// followsResults reports whether the model is to go on from tool results. The images
// of a result travel in a user message after it, so the wire form cannot tell.
func followsResults(messages []providers.Message) bool {
	for _, message := range slices.Backward(messages) {
		if message.Role != providers.System {
			return slices.ContainsFunc(message.Parts, func(part providers.Part) bool { return part.Kind == providers.ResultPart })
		}
	}
	return false
}

type message struct {
	Role    providers.Role `json:"role"`
	CallID  string         `json:"tool_call_id,omitzero"`
	Name    string         `json:"name,omitzero"`
	Content []content      `json:"content,omitzero"`
	Calls   []toolCall     `json:"tool_calls,omitzero"`
}

type content struct {
	Type  string   `json:"type"`
	Text  *string  `json:"text,omitzero"`
	Image imageURL `json:"image_url,omitzero"`
}

type imageURL struct {
	URL string `json:"url"`
}

type toolCall struct {
	Index    int          `json:"index"`
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function functionCall `json:"function_call"`
}

type functionCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type tool struct {
	Type     string       `json:"type"`
	Function toolFunction `json:"function"`
}

type toolFunction struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the schema as JSON text. Trae refuses an object.
	Parameters string `json:"parameters"`
}

// newChatRequest translates req, and names what the translation leaves out or adds.
func newChatRequest(req *providers.Request, model *metadata, schemas *schemaCache) (body *chatRequest, dropped []string) {
	turns, invented := upstream.ChatMessages(req.Messages)
	body = &chatRequest{
		Messages:      make([]message, len(turns)),
		Function:      model.function(),
		ConfigName:    req.Model.ConfigName,
		Model:         req.Model.ConfigName,
		ModelName:     req.Model.ModelName,
		Stream:        true,
		MaxTokens:     cmp.Or(req.MaxOutputTokens, model.MaxTokens, defaultMaxTokens),
		ParallelCalls: true,
		Effort:        model.level(req.Effort),
		mayBeEmpty:    followsResults(req.Messages),
	}
	if model.MaxTokens > 0 {
		body.MaxTokens = min(body.MaxTokens, model.MaxTokens)
	}
	for i := range turns {
		body.Messages[i] = newMessage(&turns[i])
	}
	body.Tools, body.ToolChoice = offeredTools(req, schemas)

	dropped = upstream.Tuning(req)
	for _, field := range []struct {
		name string
		lost bool
	}{
		{"max_tokens_above_model_limit", req.MaxOutputTokens > body.MaxTokens},
		{"reasoning_effort", req.Effort != "" && body.Effort == ""},
		{"parallel_tool_calls", req.ParallelCalls != nil && !*req.ParallelCalls},
		{"missing_tool_result", invented},
	} {
		if field.lost {
			dropped = append(dropped, field.name)
		}
	}
	return body, dropped
}

func isImage(part providers.Part) bool { return part.Kind == providers.ImagePart }

func newMessage(turn *upstream.ChatMessage) message {
	out := message{Role: turn.Role, CallID: turn.CallID, Name: turn.CallName}
	for i, call := range turn.Calls {
		out.Calls = append(out.Calls, toolCall{
			Index: i, ID: call.CallID, Type: "function",
			Function: functionCall{Name: call.Name, Arguments: cmp.Or(call.Text, "{}")},
		})
	}
	if !slices.ContainsFunc(turn.Parts, isImage) {
		if text := turn.Text(); text != "" || out.Calls == nil {
			out.Content = []content{{Type: "text", Text: &text}}
		}
		return out
	}
	for _, part := range turn.Parts {
		if isImage(part) {
			out.Content = append(out.Content, content{Type: "image_url", Image: imageURL{part.Media.Location()}})
		} else if part.Text != "" {
			out.Content = append(out.Content, content{Type: "text", Text: new(part.Text)})
		}
	}
	return out
}

// offeredTools expresses the client's choice in Trae's two words, by offering
// no tool for "none" and only the one for a name.
func offeredTools(req *providers.Request, schemas *schemaCache) (tools []tool, choice string) {
	if req.ToolChoice.Mode == providers.ToolNone {
		return nil, ""
	}
	for _, declared := range req.Tools {
		if req.ToolChoice.Name == "" || req.ToolChoice.Name == declared.Name {
			tools = append(tools, tool{Type: "function", Function: toolFunction{
				Name: declared.Name, Description: declared.Description, Parameters: schemas.normalize(declared.Schema),
			}})
		}
	}
	switch {
	case tools == nil:
		return nil, ""
	case req.ToolChoice.Mode == providers.ToolRequired:
		return tools, "required"
	default:
		return tools, "auto"
	}
}
