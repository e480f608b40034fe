package doubaosim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	connectorCall  = "connector.call"
	applyWorkspace = "local.workspace.apply"
)

// Pending is a call or a command that awaits its answer. It is replayed until
// it has one, even after its turn has ended.
type Pending struct {
	ID string

	sandbox, name, input string
	tool                 string // empty for a command
	frame                string
	channel              *channel // the last to carry it; guarded by Server.mu
	answered             chan Result
}

// Result is the answer to a call or a command.
type Result struct {
	ID      string
	Tool    string // as the model named it; empty for a command
	Text    string
	IsError bool
}

// Operation is one step of a workspace command.
type Operation struct {
	Type     string `json:"type"`
	Path     string `json:"path"`
	Mode     string `json:"mode,omitempty"`
	Content  string `json:"content,omitempty"`
	Sequence int    `json:"sequence,omitempty"`
}

// Results returns the answers to calls, in order of arrival.
func (s *Server) Results() []Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.results), func(r Result) bool { return r.Tool == "" })
}

// Call calls a tool of the connector. It supplies an id that is left out.
func (t *Turn) Call(call sim.Call) *Pending {
	input := fill(`{"protocol_version":1,"connector_id":%s,"remote_tool_name":%s,"raw_arguments":%s}`, t.connector, call.Name, call.Arguments)
	return t.call(call, connectorCall, string(input))
}

// CallBuiltin calls one of the platform's own tools, such as Read.
func (t *Turn) CallBuiltin(call sim.Call) *Pending { return t.call(call, call.Name, call.Arguments) }

func (t *Turn) call(call sim.Call, name, input string) *Pending {
	id := cmp.Or(call.ID, "call_"+t.server.newID())
	frame := fill(`{"event_type":1,"sandbox_id":%s,"tool_call":{"id":%s,"name":%s,"input":%s,"option":{}}}`, t.Sandbox, id, name, input)
	return t.ask(&Pending{ID: id, name: name, input: input, tool: call.Name, frame: string(frame)})
}

// Apply asks the device to change files under root.
func (t *Turn) Apply(root string, operations ...Operation) *Pending {
	return t.Command(applyWorkspace, string(fill(`{"request_id":%s,"workspace":{"root":%s,"session_id":%s},"operations":%s}`,
		"req-"+t.server.newID(), root, t.Conversation, operations)))
}

// Command sends a command that needs an acknowledgement.
func (t *Turn) Command(name, input string) *Pending {
	id := "cmd_" + t.server.newID()
	frame := fill(`{"event_type":2,"sandbox_id":%s,"command":{"id":%s,"name":%s,"input":%s,"need_ack":true}}`, t.Sandbox, id, name, input)
	return t.ask(&Pending{ID: id, name: name, input: input, frame: string(frame)})
}

func (t *Turn) ask(p *Pending) *Pending {
	p.sandbox, p.answered = t.Sandbox, make(chan Result, 1)
	s := t.server
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unanswered = append(s.unanswered, p)
	p.channel = s.push(p.frame)
	return p
}

// Repeat sends a frame again, whether or not it has been answered.
func (t *Turn) Repeat(p *Pending) { t.server.Frame(p.frame) }

// Await returns the answer, or false if the client hangs up first.
func (t *Turn) Await(p *Pending) (Result, bool) {
	select {
	case result := <-p.answered:
		return result, true
	case <-t.ctx.Done():
		return Result{}, false
	}
}

// pending finds an unanswered call of the sandbox, or, without a sandbox, a command.
func (s *Server) pending(sandbox, id string) (*Pending, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.unanswered {
		if p.ID == id && (p.tool == "" && sandbox == "" || p.tool != "" && p.sandbox == sandbox) {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%q was not asked of this sandbox, or has been answered", id)
}

// settle is the reply that hands an answer to its turn.
func (s *Server) settle(req request, p *Pending, result Result) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		at := slices.Index(s.unanswered, p)
		if at >= 0 {
			s.unanswered, s.results = slices.Delete(s.unanswered, at, at+1), append(s.results, result)
		}
		s.mu.Unlock()
		if at < 0 {
			s.refuse(req, fmt.Errorf("%q was answered twice at once", p.ID))(w, r)
			return
		}
		p.answered <- result
		answer(raw(`{"code":0}`))(w, r)
	}
}

type outcome struct {
	Content [1]struct{ Text string }
	IsError bool
}

func (s *Server) uploadResult(req request) (http.HandlerFunc, error) {
	var body struct {
		Sandbox string `json:"sandbox_id"`
		Result  struct {
			outcome
			ID    string
			Input string `json:"tool_input"`
			Raw   string `json:"raw_result"`
		} `json:"tool_result"`
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return nil, err
	}
	p, err := s.pending(cmp.Or(body.Sandbox, "none"), body.Result.ID)
	if err != nil {
		return nil, err
	}
	if body.Result.Input != p.input {
		return nil, errors.New("tool_input is not the call's input, verbatim")
	}
	got := body.Result.outcome
	if p.name == connectorCall {
		if err := json.Unmarshal(raw(body.Result.Raw), &got); err != nil {
			return nil, fmt.Errorf("raw_result: %w", err)
		}
	}
	content := fill(`{"content":[{"type":"text","text":%s}],"isError":%s}`, got.Content[0].Text, got.IsError)
	if p.name == connectorCall {
		content = fill(`{"raw_result":%s}`, string(content))
	}
	want := fill(`{"device_id":%s,"sandbox_id":%s,"tool_result":%s}`,
		req.account.device(), p.sandbox, join(fill(`{"id":%s,"name":%s,"tool_input":%s}`, p.ID, p.name, p.input), content))
	return s.settle(req, p, Result{p.ID, p.tool, got.Content[0].Text, got.IsError}), match(req.Body, want)
}

func (s *Server) uploadCommandResult(req request) (http.HandlerFunc, error) {
	var body struct {
		Result struct {
			ID, Message string
			Code        int
		} `json:"command_result"`
		Applied raw `json:"workspace_apply_response"`
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return nil, err
	}
	p, err := s.pending("", body.Result.ID)
	if err != nil {
		return nil, err
	}
	failed := body.Result.Code != 0 || p.name != applyWorkspace
	result := fill(`{"id":%s,"code":0}`, p.ID)
	if failed {
		result = fill(`{"id":%s,"code":1,"message":%s}`, p.ID, cmp.Or(body.Result.Message, "<a reason>"))
	}
	want := fill(`{"device_id":%s,"command_result":%s}`, req.account.device(), result)
	if p.name == applyWorkspace {
		want = join(want, fill(`{"workspace_apply_response":%s}`, expectApplied(p.input, body.Applied, failed)))
	}
	return s.settle(req, p, Result{ID: p.ID, Text: body.Result.Message, IsError: failed}), match(req.Body, want)
}

func expectApplied(input string, got raw, failed bool) raw {
	var asked struct {
		ID         string `json:"request_id"`
		Operations []Operation
	}
	var told struct {
		Code    raw    `json:"error_code"`
		Message string `json:"error_message"`
		Results raw    `json:"operation_results"`
	}
	// What cannot be read stays empty, and so fails the comparison.
	_, _ = json.Unmarshal(raw(input), &asked), json.Unmarshal(got, &told)
	if failed {
		want := fill(`{"request_id":%s,"status":"failed","workspace_ready":false,"error_code":%s,"error_message":%s}`,
			asked.ID, told.Code, cmp.Or(told.Message, "<a reason>"))
		if told.Results != nil { // whether a failure lists the steps before it is not known
			want = join(want, fill(`{"operation_results":%s}`, told.Results))
		}
		return want
	}
	results := []raw{}
	for i, operation := range asked.Operations {
		result := fill(`{"operation_index":%s,"path":%s,"status":"success"}`, i, operation.Path)
		if operation.Sequence != 0 {
			result = join(result, fill(`{"sequence":%s}`, operation.Sequence))
		}
		results = append(results, result)
	}
	return fill(`{"request_id":%s,"status":"success","workspace_ready":true,"operation_results":%s}`, asked.ID, results)
}
