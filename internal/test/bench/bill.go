package main

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/bench/pricing"
)

const (
	billTurns = 40
	// In the middle of the session, one reply makes so many calls that the next
	// request's end is too far on to find the last one's cache entry.
	parallelTurn  = 25
	parallelCalls = 24
)

// billSession returns an agent's requests, each of which extends the one before.
func billSession() (turns []conversation) {
	w := newWriter()
	c := agentConversation(0)
	c.messages[1].text = w.prose(300)
	for turn := 1; turn <= billTurns; turn++ {
		turns = append(turns, c)
		if turn%10 == 0 {
			c.messages = append(c.messages, message{role: "assistant", text: w.prose(500)}, message{role: "user", text: w.prose(300)})
			continue
		}
		calls := 1
		if turn == parallelTurn {
			calls = parallelCalls
		}
		reply := message{role: "assistant", text: w.prose(100)}
		var results []message
		for i := range calls {
			k := call{id: fmt.Sprintf("call_%02d_%02d", turn, i), name: c.tools[w.Intn(len(c.tools))].name, args: w.arguments(turn%4 == 3)}
			reply.calls = append(reply.calls, k)
			results = append(results, message{role: "tool", answers: k.id, text: w.code(200 + w.Intn(4800))})
		}
		c.messages = append(append(c.messages, reply), results...)
	}
	return turns
}

// A billRoute is a way to Claude: the subject's name for the model, and where the requests must arrive.
type billRoute struct {
	figure      figure
	model, path string
}

func (o options) billRoutes(who subject) []billRoute {
	openai := billRoute{figure: billOpenAI, model: "bench-" + claudeModel, path: chat().path}
	anthropic := billRoute{figure: billAnthropic, model: "native-" + claudeModel, path: messages().path}
	switch who {
	case floor:
		openai.model = claudeModel
		anthropic.model = ""
	case peer:
		openai.model = o.peer.claudeOpenAI
		anthropic.model = o.peer.claudeAnthropic
	case gateway:
	}
	return slices.DeleteFunc([]billRoute{anthropic, openai}, func(r billRoute) bool { return r.model == "" })
}

// bill plays the session on each route, with an empty cache.
func (t *trial) bill(ctx context.Context) error {
	defer t.mock.claude.Store(nil)
	for _, route := range t.billRoutes {
		upstream := &claude{path: route.path, cache: pricing.Cache{}}
		t.mock.claude.Store(upstream)
		var sizes []float64
		for i, c := range billSession() {
			// The least price goes by what the client sent, so that all that a gateway adds counts against it.
			sent, err := pricing.Prompt(encodeChat(c, settings{}))
			if err != nil {
				return err
			}
			sizes = append(sizes, pricing.Tokens(sent))
			upstream.expect(c)
			body := t.protocol.encode(c, settings{model: route.model, stream: true, cacheMarkers: true})
			a, err := t.ask(ctx, &net.Buffers{body}, true)
			if err == nil {
				err = a.says(claudeAnswer)
			}
			if err != nil {
				return fmt.Errorf("%s, turn %d: %w", route.model, i+1, err)
			}
		}
		t.figures[route.figure] = upstream.total() / pricing.Least(sizes)
	}
	return nil
}
