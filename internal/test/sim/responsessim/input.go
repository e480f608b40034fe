package responsessim

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

type inputItem struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Status    string          `json:"status"`
	Role      string          `json:"role"`
	Phase     string          `json:"phase"`
	Content   json.RawMessage `json:"content"`
	Summary   []inputPart     `json:"summary"`
	Encrypted string          `json:"encrypted_content"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments *string         `json:"arguments"`
	Input     *string         `json:"input"`
	Output    json.RawMessage `json:"output"`
	Action    json.RawMessage `json:"action"`
}

type inputPart struct {
	Type     string  `json:"type"`
	Text     *string `json:"text"`
	ImageURL string  `json:"image_url"`
	Detail   string  `json:"detail"`
	Filename string  `json:"filename"`
	FileData string  `json:"file_data"`
	FileURL  string  `json:"file_url"`
}

// encrypt binds reasoning to the ID of its item.
func encrypt(id, reasoning string) string {
	return "gAAAAA" + base64.URLEncoding.EncodeToString([]byte(id+"\n"+reasoning))
}

func decrypt(id, encrypted string) (reasoning string, ok bool) {
	plain, err := base64.URLEncoding.DecodeString(strings.TrimPrefix(encrypted, "gAAAAA"))
	reasoning, ok = strings.CutPrefix(string(plain), id+"\n")
	return reasoning, ok && err == nil
}

// transcript turns items into turns.
type transcript struct {
	turns []sim.Turn
	// reasoningID is that of the reasoning in the assistant's turn at hand.
	reasoningID string
	callTypes   map[string]string
}

func (s *Server) turns(r *request) ([]sim.Turn, error) {
	if len(r.Input) == 0 {
		return nil, errors.New("input is empty")
	}
	t := transcript{callTypes: map[string]string{}}
	if r.Instructions != "" {
		t.turns = append(t.turns, sim.Turn{Role: sim.System, Text: r.Instructions})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, item := range r.Input {
		err := t.add(item)
		if needed := s.reasoningOf[item.CallID]; err == nil && item.Name != "" && needed != "" && needed != t.reasoningID {
			err = fmt.Errorf("the call was provided without its required reasoning item %s", needed)
		}
		if item.Type == "reasoning" && (i+1 == len(r.Input) || !r.Input[i+1].isTheModels()) {
			err = errors.New("reasoning was provided without its required following item")
		}
		if err != nil {
			return nil, fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return t.turns, nil
}

func (item inputItem) isTheModels() bool {
	return item.Role == sim.Assistant || item.Type == "reasoning" || strings.HasSuffix(item.Type, "_call")
}

func (t *transcript) assistantTurn() *sim.Turn {
	if n := len(t.turns); n == 0 || t.turns[n-1].Role != sim.Assistant {
		t.turns = append(t.turns, sim.Turn{Role: sim.Assistant})
		t.reasoningID = ""
	}
	return &t.turns[len(t.turns)-1]
}

func (t *transcript) add(item inputItem) error {
	switch item.Type {
	case "message":
		return t.addMessage(item)
	case "reasoning":
		reasoning, ok := decrypt(item.ID, item.Encrypted)
		if !ok || item.Summary == nil || item.Content != nil {
			return errors.New("reasoning needs its own encrypted_content and a summary, and has no content")
		}
		t.assistantTurn().Reasoning += reasoning
		t.reasoningID = item.ID
		return nil
	case "function_call":
		return t.addCall(item, item.Arguments)
	case "custom_tool_call":
		return t.addCall(item, item.Input)
	case "function_call_output", "custom_tool_call_output":
		if t.callTypes[item.CallID]+"_output" != item.Type {
			return fmt.Errorf("no call of this type has the call_id %q", item.CallID)
		}
		turn, err := readContent(item.Output, sim.Tool)
		turn.CallID = item.CallID
		t.turns = append(t.turns, turn)
		return err
	case "web_search_call":
		t.assistantTurn()
		return nil
	default:
		return fmt.Errorf("the type %q is not known", item.Type)
	}
}

func (t *transcript) addCall(item inputItem, arguments *string) error {
	if arguments == nil || !toolName.MatchString(item.Name) || len(item.CallID) > 64 {
		return errors.New("a call needs a valid name, a call_id of at most 64 characters, and its arguments or input")
	}
	turn := t.assistantTurn()
	turn.Calls = append(turn.Calls, sim.Call{ID: item.CallID, Name: item.Name, Arguments: *arguments})
	t.callTypes[item.CallID] = item.Type
	return nil
}

func (t *transcript) addMessage(item inputItem) error {
	turn, err := readContent(item.Content, item.Role)
	switch item.Role {
	case sim.Assistant:
		t.assistantTurn().Text += turn.Text
		return err
	case sim.System, "developer":
		turn.Role = sim.System
	case sim.User:
		turn.Role = sim.User
	default:
		return fmt.Errorf("the role %q is not known", item.Role)
	}
	t.turns = append(t.turns, turn)
	return err
}

func readContent(content json.RawMessage, role string) (sim.Turn, error) {
	turn := sim.Turn{Role: role}
	if json.Unmarshal(content, &turn.Text) == nil {
		return turn, nil
	}
	var parts []inputPart
	if err := sim.DecodeStrictly(content, &parts); err != nil {
		return turn, err
	}
	textType := "input_text"
	if role == sim.Assistant {
		textType = "output_text"
	}
	takesMedia := role == sim.User || role == sim.Tool
	var texts []string
	for _, part := range parts {
		switch {
		case part.Type == textType && part.Text != nil:
			texts = append(texts, *part.Text)
		case part.Type == "input_image" && takesMedia && part.ImageURL != "":
			turn.Images = append(turn.Images, part.ImageURL)
		case part.Type == "input_file" && takesMedia && (part.FileURL != "" || part.Filename != "" && part.FileData != ""):
			texts = append(texts, "[file "+part.Filename+part.FileURL+"]")
		default:
			return turn, fmt.Errorf("a part of type %q is not valid for the role %s", part.Type, role)
		}
	}
	turn.Text = strings.Join(texts, "\n")
	return turn, nil
}
