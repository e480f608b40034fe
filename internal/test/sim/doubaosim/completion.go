package doubaosim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// hangUpLag is how long the news of a hang-up may trail the next request, which
// comes over another connection. Only a client that never hangs up waits this long.
const hangUpLag = 30 * time.Second

// Completion is one request that began a turn. An injected reply begins none.
type Completion struct {
	Conversation string
	First        bool // it created the conversation
	Prompt       string
	Model        string // the key
	Effort       string
	Tools        []sim.Function
	// Sandbox and Workspace are empty without the bridge.
	Sandbox, Workspace string
}

// Completions returns the turns that were begun, oldest first. Conversations
// has an entry for each step of a script, so a turn with calls has several there.
func (s *Server) Completions() []Completion {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.completions)
}

// Direct has the next turn played by a function instead of the script. The turn
// is acknowledged before, and its reply ends when the function returns.
func (s *Server) Direct(play func(*Turn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.directors = append(s.directors, play)
}

func (s *Server) completion(req request) (http.HandlerFunc, error) {
	var body completionBody
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return nil, err
	}
	return func(w http.ResponseWriter, r *http.Request) {
		t, play, err := s.begin(req, &body)
		if err != nil {
			s.refuse(req, err)(w, r)
			return
		}
		events := t.events
		go t.run(&body, play)
		t.deliver(w, r, events)
	}, s.checkCompletion(req, &body)
}

// begin claims the conversation for a new turn, and tells it the prompt.
func (s *Server) begin(req request, b *completionBody) (*Turn, func(*Turn), error) {
	if err := s.checkIdle(b.Meta.Conversation); err != nil {
		return nil, nil, err
	}
	model, task := b.Option.Model, b.Option.Task
	s.mu.Lock()
	defer s.mu.Unlock()
	c, first := s.conversations[b.Meta.Conversation], b.Meta.Conversation == ""
	if first {
		c = &conversation{id: s.newID(), section: s.newID(), model: model.Key, effort: model.Effort}
		s.conversations[c.id] = c
	} else if err := c.checkContinuation(b); err != nil {
		return nil, nil, err
	}
	told, err := c.prompted.read(b.prompt())
	if err != nil {
		return nil, nil, err
	}
	registered := task.registration()
	t := &Turn{
		Completion: Completion{c.id, first, b.prompt(), c.model, effortNames[c.effort], registered.functions(), task.Client.Sandbox, task.Agent.Workspace},
		server:     s, request: req, conversation: c, connector: registered.ID, index: c.index + 2,
		events: make(chan string), hungUp: make(chan struct{}),
	}
	t.ctx, t.cancel = context.WithCancel(s.ctx)
	c.running, c.index, c.runtime, c.modified = t, t.index, task.Runtime, false
	c.told = append(c.told, told...)
	if t.Sandbox == "" {
		t.Tools, t.CallKey = c.prompted.callable, c.prompted.key
	}
	s.completions = append(s.completions, t.Completion)

	play := (*Turn).Play
	if len(s.directors) > 0 {
		play, s.directors = s.directors[0], s.directors[1:]
	}
	return t, play, nil
}

var errBusy = errors.New("the conversation is in the middle of another turn")

func (s *Server) checkIdle(id string) error {
	var running *Turn
	s.mu.Lock()
	if c := s.conversations[id]; c != nil {
		running = c.running
	}
	s.mu.Unlock()
	if running == nil {
		return nil
	}
	select {
	case <-running.hungUp:
		return nil
	case <-time.After(hangUpLag):
		return errBusy
	}
}

func (c *conversation) checkContinuation(b *completionBody) error {
	model, task := b.Option.Model, b.Option.Task
	switch {
	case c == nil:
		return fmt.Errorf("there is no conversation %q", b.Meta.Conversation)
	case c.running != nil:
		return errBusy
	case b.Meta.Section != c.section || b.Meta.Index != c.index:
		return fmt.Errorf("the cursor is %s/%d, want %s/%d", b.Meta.Section, b.Meta.Index, c.section, c.index)
	case model.Key != c.model || model.Effort != c.effort:
		return fmt.Errorf("the conversation has the model %s and the effort %d, and was not modified", c.model, c.effort)
	case task.Changed != (task.Runtime != c.runtime) && (!task.Changed || !c.modified):
		return fmt.Errorf("need_modify_conversation is %t, from runtime %d to %d", task.Changed, c.runtime, task.Runtime)
	}
	return nil
}

// Play lets the script finish the turn. Its calls are made one at a time, as
// the tool policy asks.
func (t *Turn) Play() {
	if t.Sandbox != "" && !t.prepareWorkspace() {
		return
	}
	for {
		seen := sim.Conversation{Model: t.Model, Turns: t.tell(), Tools: t.Tools, Effort: t.Effort}
		t.server.NoteConversation(seen)
		reply := t.server.script(seen)
		t.Think(reply.Reasoning)
		if t.Sandbox == "" && len(reply.Calls) > 0 {
			t.sayWithCalls(reply)
			return
		}
		t.Say(reply.Text)
		told := []sim.Turn{{Role: sim.Assistant, Text: reply.Text, Reasoning: reply.Reasoning}}
		for _, call := range reply.Calls {
			pending := t.Call(call)
			result, ok := t.Await(pending)
			for ok && result.StillRunning() {
				result, ok = t.Await(t.Call(sim.Call{Name: WaitTool, Arguments: "{}"}))
			}
			if !ok {
				return
			}
			call.ID = pending.ID
			told[0].Calls = append(told[0].Calls, call)
			told = append(told, sim.Turn{Role: sim.Tool, CallID: call.ID, Text: result.Text})
		}
		t.tell(told...)
		if len(reply.Calls) == 0 {
			return
		}
	}
}

// prepareWorkspace does what the service does before it lets a model use tools.
func (t *Turn) prepareWorkspace() bool {
	result, ok := t.Await(t.Apply(t.Workspace, Operation{Type: "ensure_dir", Path: "notes"}))
	if ok && result.IsError {
		t.server.NoteRefusal(t.request.Request, errors.New("the workspace could not be prepared: "+result.Text))
	}
	return ok && !result.IsError
}

// tell adds to what the conversation remembers, and returns all of it.
func (t *Turn) tell(turns ...sim.Turn) []sim.Turn {
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	t.conversation.told = append(t.conversation.told, turns...)
	return slices.Clone(t.conversation.told)
}

// release frees the conversation for its next turn.
func (t *Turn) release() {
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	if t.conversation.running == t {
		t.conversation.running = nil
	}
}

// StillRunning reports whether the result asks the model to call WaitTool.
func (r Result) StillRunning() bool {
	return r.IsError && strings.Contains(strings.ToLower(r.Text), "still running") && strings.Contains(r.Text, WaitTool)
}
