package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func soakModels() []string {
	return []string{openaiModel, secureModel, http1Model, anthropicModel, opencodeModel, traeModel, doubaoModel}
}

// Each exchange has a number of its own in its text, so that one which reaches
// the wrong client is noticed.
func soakText(s script) string   { return fmt.Sprintf("%s#%d.%d", s.text(), s.run, s.seq) }
func soakResult(s script) string { return fmt.Sprintf("result #%d.%d", s.run, s.seq) }

// soakModel plays the script in the last marker: a text, or a call and then a text.
func soakModel(c sim.Conversation) sim.Reply {
	for _, turn := range slices.Backward(c.Turns) {
		s, _, _, err := cutMarker([]byte(turn.Text))
		switch results := c.Results(); {
		case err != nil:
			continue
		case s.mode == modeCall && len(results) == 0:
			return sim.Reply{Calls: []sim.Call{{Name: calledTool, Arguments: s.arguments()}}}
		case s.mode == modeCall && !strings.Contains(results[len(results)-1], soakResult(s)):
			return sim.Reply{Text: "the result is another exchange's"}
		}
		return sim.Reply{Reasoning: "Let me see.", Text: soakText(s)}
	}
	return sim.Reply{Text: "the marker is missing"}
}

// converse is one client. It begins exchanges until period ends.
func (s *soak) converse(ctx, period context.Context) {
	var clients []*client
	for _, p := range protocols() {
		c := newClient(s.gateway.url, "", p)
		defer c.http.CloseIdleConnections()
		clients = append(clients, c)
	}
	models, small, withTool, long := soakModels(), smallConversation(), toolConversation(), agentConversation(1)
	for pause(period, 20*time.Millisecond) {
		v := visit{
			client:   clients[rand.N(len(clients))],
			settings: settings{model: models[rand.N(len(models))], stream: rand.N(3) > 0, store: rand.N(2) == 0},
		}
		v.script = v.next(script{mode: modePlain, deltas: 1 + rand.N(40)})
		switch kind := rand.N(100); {
		case kind < 10:
			v.hangUp(ctx, withTool)
			s.ledger.noteHangUp(v.model)
		case kind < 40:
			s.ledger.note(v, v.roundTrip(ctx, withTool))
		case kind < 42:
			s.ledger.note(v, v.text(ctx, long))
		default:
			s.ledger.note(v, v.text(ctx, small))
		}
	}
}

// A visit is one exchange of the soak.
type visit struct {
	*client
	settings
	script script
}

func (v visit) send(ctx context.Context, c conversation) (answer, error) {
	body := newPayload(c, v.protocol, v.settings)
	body.sum = "unchecked" // so that the marker is the same in each request of a round trip
	return v.ask(ctx, body.with(v.script), v.stream)
}

func (v visit) text(ctx context.Context, c conversation) error {
	a, err := v.send(ctx, c)
	if err != nil {
		return err
	}
	return a.says(soakText(v.script))
}

func (v visit) roundTrip(ctx context.Context, c conversation) error {
	v.script.mode = modeCall
	a, err := v.send(ctx, c)
	if err != nil {
		return err
	}
	if err := a.callsWith(v.script.arguments()); err != nil {
		return err
	}
	c.messages = append(slices.Clip(c.messages),
		message{role: "assistant", calls: a.calls},
		message{role: "tool", answers: a.calls[0].id, text: soakResult(v.script)})
	return v.text(ctx, c)
}

// hangUp leaves a long text or a call: at its first delta, or at any moment.
func (v visit) hangUp(ctx context.Context, c conversation) {
	v.stream, v.script.deltas = true, 200
	if rand.N(2) == 0 {
		v.script.mode = modeCall
	}
	patience := requestTimeout
	if rand.N(2) == 0 {
		patience = rand.N(10 * time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if r, err := v.open(ctx, newPayload(c, v.protocol, v.settings).with(v.script)); err == nil {
		_ = r.more() // whatever comes is thrown away
		r.body.Close()
	}
}
