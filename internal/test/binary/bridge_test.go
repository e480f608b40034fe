package binary

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
)

func TestBridgeRoundTrip(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{viaChat, viaResponses, viaMessages} {
		for _, stream := range []bool{false, true} {
			for _, session := range []string{"", "s"} {
				t.Run(fmt.Sprintf("%s,stream=%t,session=%s", protocol, stream, session), func(t *testing.T) {
					w := newBridgeFixture(t)
					c := w.agent(session)
					c.protocol, c.stream = protocol, stream
					first := c.ask(weatherQuestion)
					call := w.wantCall(first)
					if call.Name != weatherCall.Name || call.Arguments != weatherArguments || w.activeTurns() != "1" {
						t.Errorf("the call is %+v, with %s active turns", call, w.activeTurns())
					}
					second := c.answer(call.ID, weatherResult)
					w.wantAnswer(second, weatherResult)
					if text, reasoning := first.text+second.text, first.reasoning+second.reasoning; text != "Checking. The tool said: "+weatherResult || reasoning != "A secret thought." {
						t.Errorf("the text is %q and the reasoning %q", text, reasoning)
					}
					w.wantRequests(doubaosim.CompletionPath, 1)

					// The next question goes to the same conversation if there is a key to find it by.
					c.finish(c.call())
					if next := w.latest(); next.First != (session == "") || strings.Contains(next.Prompt, weatherResult) != next.First {
						t.Errorf("the next turn is %+v", next)
					}
				})
			}
		}
	}
}

func TestBridgeFollowsPreviousResponseID(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.agent("")
	c.protocol = viaResponses
	follow := func(r bridgeReply) bridgeReply {
		c.history, c.extra = nil, fmt.Sprintf(`"previous_response_id":%q`, r.id)
		return r
	}
	for range 2 {
		call := w.wantCall(follow(c.ask(weatherQuestion)))
		w.wantAnswer(follow(c.answer(call.ID, weatherResult)), weatherResult)
	}
	w.wantRequests(doubaosim.CompletionPath, 2)
	if w.latest().First {
		t.Error("the chain did not stay in its conversation")
	}
}

func TestBridgeKeepsATurnThroughBadResults(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.agent("s")
	call := c.call()

	wrong := c
	wrong.history = slices.Clone(c.history)
	wrong.history[1] = strings.ReplaceAll(c.history[1], call.ID, "call_other")
	w.wantError(wrong.answer("call_other", "A secret."), http.StatusConflict, "tool_output_mismatch")
	stray := c // its history has no such call, which is malformed for every provider
	w.wantError(stray.answer("call_other", "A secret."), http.StatusBadRequest, "invalid_input")
	twice := c
	twice.addResult(call.ID, "A secret.")
	w.wantError(twice.answer(call.ID, "A secret."), http.StatusConflict, "tool_output_mismatch")
	missing := c
	w.wantError(missing.ask("A secret instead."), http.StatusConflict, "tool_output_mismatch")
	w.wantRequests(doubaosim.ResultPath, 0)

	late := c
	c.finish(call)
	w.awaitIdle()
	w.wantError(late.answer(call.ID, weatherResult), http.StatusConflict, "previous_response_unavailable")
	w.wantRequests(doubaosim.ResultPath, 1)
	w.wantRequests(doubaosim.CompletionPath, 1)
}

func TestBridgeTakesNoResultTwiceInOneTurn(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		first := turn.Call(weatherCall)
		turn.Await(first)
		turn.Repeat(first)
		quoteResult(turn, turn.Call(weatherCall))
	})
	c := w.agent("s")
	first := c.call()
	again := c
	second := w.wantCall(c.answer(first.ID, "The first secret."))
	if second.ID == first.ID {
		t.Fatal("a replayed call reached the client")
	}
	w.wantError(again.answer(first.ID, "The first secret."), http.StatusConflict, "tool_output_mismatch")
	c.finish(second)
	w.wantRequests(doubaosim.ResultPath, 2)
}

func TestBridgePassesOnTheErrorFlagAndTextBesideAResult(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.agent("s")
	c.protocol = viaMessages
	c.add(`{"role":"user","content":[{"type":"tool_result","tool_use_id":%s,"content":"A secret failure.","is_error":true},
		{"type":"text","text":"A secret remark."}]}`, c.call().ID)
	w.wantAnswer(c.send(), "A secret remark.")
	if got := w.results(1)[0]; !got.IsError || !strings.HasPrefix(got.Text, "A secret failure.") {
		t.Errorf("Doubao got %+v", got)
	}
}

func TestBridgeWaitsForASlowTool(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t, "X_ADAPTER_DOUBAO_TOOL_WAIT_MS=50")
	c := w.agent("s")
	call := c.call()
	w.results(3)
	c.finish(call)

	results := w.doubao.Results()
	for i, got := range results {
		if (got.Tool == doubaosim.WaitTool) != (i > 0) || got.StillRunning() != (i < len(results)-1) {
			t.Errorf("result %d of %d is %+v", i, len(results), got)
		}
	}
	w.wantRequests(doubaosim.CompletionPath, 1)
}

func TestBridgeKeepsAnEndingThatCameWhileTheToolRan(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t, "X_ADAPTER_DOUBAO_TOOL_WAIT_MS=50")
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		turn.Await(turn.Call(weatherCall))
		turn.Say("I will not wait.")
	})
	c := w.agent("s")
	call := c.call()
	w.results(1)
	until(t, "the reply has ended", func() bool { return w.doubao.OpenStreams() < 2 })
	w.wantAnswer(c.answer(call.ID, weatherResult), "I will not wait.")
}

func TestBridgeEndsATurnAtItsLimit(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t, "X_ADAPTER_DOUBAO_TOOL_WAIT_MS=50", "X_ADAPTER_DOUBAO_TOOL_LIMIT_MS=400")
	c := w.agent("s")
	call := c.call()
	w.awaitIdle()
	w.wantError(c.answer(call.ID, weatherResult), http.StatusConflict, "doubao_tool_turn_expired")
	w.wantRequests(doubaosim.CompletionPath, 1)

	w.doubao.Direct(func(turn *doubaosim.Turn) { turn.Say("Going on.") })
	w.wantAnswer(c.ask("A secret: go on."), "Going on.")
}

func TestBridgeAnswersCallsThatTheClientMustNotSee(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.chatter("s")
	c.say("A secret.") // frames can outrun the acknowledgement, so the conversation must be known before
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		w.doubao.Frame(`not JSON`)
		w.doubao.Frame(`{"event_type":1,"sandbox_id":"sandbox-stale","tool_call":{"id":"stale","name":"Read","input":"{}"}}`)
		w.doubao.Frame(`{"event_type":1,"tool_call":{"id":"homeless","name":"Read","input":"{}"}}`)
		w.doubao.Frame(fmt.Sprintf(`{"event_type":1,"sandbox_id":%q,"tool_call":{"id":"foreign","name":"Read","input":"{}","option":{"conversation_id":"1"}}}`, turn.Sandbox))
		turn.Await(turn.Call(sim.Call{Name: "undeclared", Arguments: "{}"}))
		turn.Await(turn.Call(sim.Call{Name: weatherCall.Name, Arguments: `["secret"]`}))
		turn.Await(turn.Call(sim.Call{Name: doubaosim.WaitTool, Arguments: "{}"}))
		first := turn.Call(weatherCall)
		turn.Call(sim.Call{Name: weatherCall.Name, Arguments: `{"city":"parallel secret"}`})
		turn.Repeat(first)
		quoteResult(turn, first)
	})
	c.tools = []string{"Read", weatherCall.Name}
	call := c.call()
	refused := w.results(4)
	for _, got := range refused {
		if !got.IsError || got.StillRunning() || got.ID == call.ID || call.Arguments != weatherArguments {
			t.Errorf("Doubao got %+v, and the client %+v", got, call)
		}
	}
	wantText(t, strings.ReplaceAll(strings.ToLower(refused[0].Text), "-", "_"), "get_weather")
	c.finish(call)
	w.wantRequests(doubaosim.ResultPath, 5)
}

func TestBridgeGivesUpOnTheSeventeenthBadCall(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		for ok := true; ok; {
			_, ok = turn.Await(turn.Call(sim.Call{Name: "undeclared", Arguments: "{}"}))
		}
	})
	c := w.agent("s")
	w.wantError(c.ask(weatherQuestion), http.StatusBadRequest, "unsupported_tools")
	if got := len(w.doubao.Results()); got != 16 && got != 17 {
		t.Errorf("%d calls were answered", got)
	}
}

func TestBridgeBuiltinNames(t *testing.T) {
	t.Parallel()
	read := func(turn *doubaosim.Turn) {
		quoteResult(turn, turn.CallBuiltin(sim.Call{Name: "Read", Arguments: `{"file_path":"/secret","thumbnail_size":0}`}))
	}
	wantRefused := func(w *bridgeFixture, declared string) {
		w.doubao.Direct(read)
		c := w.agent("", declared)
		w.wantAnswer(c.ask(weatherQuestion), "")
		if results := w.doubao.Results(); len(results) != 1 || !results[0].IsError {
			t.Errorf("with %s declared, Doubao got %+v", declared, results)
		}
	}
	wantRefused(newBridgeFixture(t, "X_ADAPTER_DOUBAO_BUILTIN_TOOL_BRIDGE=off"), "Read")

	w := newBridgeFixture(t)
	wantRefused(w, "read")
	w.doubao.Direct(read)
	c := w.agent("", "Read")
	call := c.call()
	if call.Name != "Read" || call.Arguments != `{"file_path":"/secret"}` {
		t.Errorf("the client got %+v", call)
	}
	c.finish(call)
}

func TestBridgeToolChoice(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	choosing := func(choice string) *bridgeClient {
		c := w.agent("", "other")
		c.extra = `"tool_choice":` + choice
		return &c
	}
	const named = `{"type":"function","function":{"name":"get-Weather"}}`

	w.wantError(choosing(strings.Replace(named, "get", "no", 1)).ask(weatherQuestion), http.StatusBadRequest, "invalid_input")
	w.wantAnswer(choosing(`"none"`).ask(weatherQuestion), "A secret answer.")
	w.wantRequests(doubaosim.ListConnectorsPath, 0)
	w.wantRequests(doubaosim.ChannelPath, 0)

	for choice, registered := range map[string]int{`"required"`: 2, named: 1} {
		c := choosing(choice)
		c.finish(c.call())
		if got := w.latest().Tools; len(got) != registered {
			t.Errorf("%s registered %d tools, want %d", choice, len(got), registered)
		}
		w.doubao.Direct(func(turn *doubaosim.Turn) { turn.Say("No need.") })
		w.wantError(choosing(choice).ask(weatherQuestion), http.StatusBadGateway, "upstream_tool_choice_not_satisfied")
	}

	w.doubao.Direct(func(turn *doubaosim.Turn) { quoteResult(turn, turn.Call(sim.Call{Name: "other", Arguments: "{}"})) })
	w.wantError(choosing(named).ask(weatherQuestion), http.StatusBadRequest, "unsupported_tools")
}

func TestBridgeShortensADescriptionThatWouldBeDropped(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.chatter("")
	c.extra = fmt.Sprintf(`"tools":[{"type":"function","function":{"name":%q,"description":%q}}]`, weatherCall.Name, strings.Repeat("长", 40000))
	c.finish(c.call())
	if got := w.latest().Tools[0].Description; !strings.HasPrefix(got, strings.Repeat("长", 10000)) {
		t.Errorf("the description is %.100q, of %d bytes", got, len(got))
	}
}
