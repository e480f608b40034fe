package traesim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// chatRequest declares every field that Trae takes, with the one type it takes.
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
	Effort        *string   `json:"reasoning_effort"`
	Tools         []tool    `json:"tools"`
	ToolChoice    *string   `json:"tool_choice"`
}

type message struct {
	Role    string     `json:"role"`
	Content []part     `json:"content"`
	Calls   []toolCall `json:"tool_calls"`
	CallID  string     `json:"tool_call_id"`
	Name    string     `json:"name"`
}

type part struct {
	Type  string  `json:"type"`
	Text  *string `json:"text"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url"`
}

type toolCall struct {
	Index    *int         `json:"index"`
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function functionCall `json:"function_call"`
}

type functionCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string  `json:"name"`
		Description *string `json:"description"`
		Parameters  string  `json:"parameters"`
	} `json:"function"`
}

// chat answers a body of the wrong shape with HTTP 400, and a wrong value with
// an error event under HTTP 200.
func (s *Server) chat(account Account, models []Model, body []byte) (http.HandlerFunc, error) {
	var req chatRequest
	if err := sim.DecodeStrictly(body, &req); err != nil {
		return badRequest(), err
	}
	for i, m := range req.Messages {
		if !slices.Contains([]string{sim.System, sim.User, sim.Assistant, sim.Tool}, m.Role) {
			return badRequest(), fmt.Errorf("messages[%d] has the role %q", i, m.Role)
		}
	}

	at := slices.IndexFunc(models, func(m Model) bool { return m.ConfigName == req.ConfigName })
	if at < 0 {
		return ErrorEvent(codeUnknownModel, unknownModel), fmt.Errorf("config_name %q is not in the catalog", req.ConfigName)
	}
	model := models[at]
	if !slices.Contains(model.Functions, req.Function) {
		return ErrorEvent(codeBadParameter, invalidParameter), fmt.Errorf("function %q does not list %s", req.Function, model.ConfigName)
	}
	if req.Function == "solo_work_lite" && account.Region != CN && account.Platform == idePlatform {
		return ErrorEvent(codeOtherEdition, ""), errBlameless
	}
	conversation, err := req.conversation(model)
	if err != nil {
		return ErrorEvent(codeBadParameter, invalidParameter), err
	}

	s.NoteConversation(conversation)
	return func(w http.ResponseWriter, r *http.Request) {
		sim.Stream(events(req.SessionID, s.queuePositions(), s.script.Play(conversation))...)(w, r)
	}, nil
}

func (r *chatRequest) conversation(model Model) (sim.Conversation, error) {
	c := sim.Conversation{Model: r.ConfigName}
	if err := r.checkSettings(model); err != nil {
		return c, err
	}
	if r.Effort != nil {
		c.Effort = *r.Effort
	}
	if r.ToolChoice != nil {
		c.ToolChoice = *r.ToolChoice
	}
	for i, t := range r.Tools {
		if err := t.check(); err != nil {
			return c, fmt.Errorf("tools[%d] (%s): %w", i, t.Function.Name, err)
		}
		f := t.Function
		if c.Offers(f.Name) {
			return c, fmt.Errorf("tools[%d] repeats the name %q", i, f.Name)
		}
		c.Tools = append(c.Tools, sim.Function{Name: f.Name, Description: *f.Description, Schema: json.RawMessage(f.Parameters)})
	}
	called := map[string]string{}
	for i, m := range r.Messages {
		turn, err := m.turn(model, called)
		if err != nil {
			return c, fmt.Errorf("messages[%d]: %w", i, err)
		}
		c.Turns = append(c.Turns, turn)
	}
	return c, c.CheckOrder()
}

func (r *chatRequest) checkSettings(model Model) error {
	switch {
	case r.Model != model.ConfigName:
		return fmt.Errorf("model is %q, want %q", r.Model, model.ConfigName)
	case r.ModelName != model.ModelName:
		return fmt.Errorf("model_name is %q, want %q", r.ModelName, model.ModelName)
	case !r.Stream || !r.ParallelCalls:
		return errors.New("stream and parallel_tool_calls must be true")
	case !uuidForm.MatchString(r.RequestID):
		return fmt.Errorf("request_id %q is not a UUID", r.RequestID)
	case r.SessionID == "":
		return errors.New("session_id is empty")
	case r.MaxTokens < 1 || model.MaxOutput > 0 && r.MaxTokens > model.MaxOutput:
		return fmt.Errorf("max_tokens %d is out of range", r.MaxTokens)
	case r.Effort != nil && !slices.Contains(model.Efforts, *r.Effort):
		return fmt.Errorf("reasoning_effort %q is not among %q", *r.Effort, model.Efforts)
	case r.Tools != nil && len(r.Tools) == 0:
		return errors.New("tools is present and empty")
	case r.ToolChoice != nil && r.Tools == nil:
		return errors.New("tool_choice comes without tools")
	case r.ToolChoice != nil && *r.ToolChoice != "auto" && *r.ToolChoice != "required":
		return fmt.Errorf("tool_choice is %q, want auto or required", *r.ToolChoice)
	}
	return nil
}

func (t tool) check() error {
	switch {
	case t.Type != "function":
		return fmt.Errorf("type is %q", t.Type)
	case !toolName.MatchString(t.Function.Name):
		return fmt.Errorf("the name does not match %s", toolName)
	case t.Function.Description == nil:
		return errors.New("description is missing")
	}
	return checkParameters(t.Function.Parameters)
}

// turn reads one message. called maps the id of each call so far to its tool.
func (m message) turn(model Model, called map[string]string) (sim.Turn, error) {
	turn := sim.Turn{Role: m.Role, CallID: m.CallID}
	var texts []string
	for i, p := range m.Content {
		switch {
		case p.Type == "text" && p.Text != nil:
			texts = append(texts, *p.Text)
		case p.Type != "image_url" || p.Image.URL == "":
			return turn, fmt.Errorf("content[%d] is neither a text nor an image", i)
		case !model.Multimodal:
			return turn, fmt.Errorf("%s takes no image", model.ConfigName)
		default:
			turn.Images = append(turn.Images, p.Image.URL)
		}
	}
	turn.Text = strings.Join(texts, "\n")

	for i, call := range m.Calls {
		if call.Index == nil || *call.Index != i || call.Type != "function" {
			return turn, fmt.Errorf("tool_calls[%d] needs its index and the type function", i)
		}
		if !toolName.MatchString(call.Function.Name) {
			return turn, fmt.Errorf("tool_calls[%d] has the name %q", i, call.Function.Name)
		}
		called[call.ID] = call.Function.Name
		turn.Calls = append(turn.Calls, sim.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}

	switch {
	case len(m.Content) == 0 && len(m.Calls) == 0:
		return turn, errors.New("content is missing")
	case len(m.Calls) > 0 && m.Role != sim.Assistant:
		return turn, errors.New("only an assistant has tool_calls")
	case m.Role != sim.Tool && (m.CallID != "" || m.Name != ""):
		return turn, errors.New("only a tool result has tool_call_id and name")
	case m.Role == sim.Tool && m.Name != called[m.CallID]:
		return turn, fmt.Errorf("name is %q, but call %q was to %q", m.Name, m.CallID, called[m.CallID])
	}
	return turn, nil
}
