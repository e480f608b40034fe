package doubao_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func inBubble(t *testing.T, name string, test func(*testing.T, *service)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newService(t)
			defer s.close()
			test(t, s)
		})
	})
}

// order sends a call or a command to the latest turn.
func (s *service) order(kind, id, name string, input any) {
	sandbox, _ := s.latest("completion").sandbox()
	frame, _ := json.Marshal(map[string]any{"sandbox_id": sandbox, kind: map[string]any{"id": id, "name": name, "input": input, "need_ack": true}})
	s.latest("chunk_stream").send("data: " + string(frame) + "\n\n")
	s.pass(time.Second)
}

func (s *service) callWeather(id string) {
	s.order("tool_call", id, "connector.call", map[string]string{"connector_id": "40000000000000001", "remote_tool_name": "get_weather"})
}

// park leaves a turn waiting for a result, and returns the history with that result.
func (s *service) park() []providers.Message {
	question := say(providers.User, "Weather?")
	r := s.ask("s", weatherTool(), question)
	synctest.Wait()
	s.latest("completion").send(event("SSE_ACK", `{"ack_client_meta":{"conversation_id":"1"}}`))
	s.callWeather("call-1")
	return []providers.Message{question, say(providers.Assistant, "", r.calls...), resultOf("call-1", "Sunny.")}
}

// wantFresh checks that r is served by a second, new conversation that was told the result.
func (s *service) wantFresh(r *response) {
	s.t.Helper()
	s.reply(delta("Anew.") + end("3"))
	sent := s.sent("completion")
	if r.text != "Anew." || r.ending != "stop" || len(sent) != 2 ||
		!strings.Contains(sent[1], `"need_create_conversation":true`) || !strings.Contains(sent[1], "Sunny.") {
		s.t.Fatalf("got %+v from %q", r, sent)
	}
}

func TestAResultThatGoesElsewhereEndsItsTurn(t *testing.T) {
	words := say(providers.User, "Sum it up.")
	for name, ask := range map[string]func(*service, []providers.Message) *response{
		"a compaction": func(s *service, history []providers.Message) *response {
			return s.ask("s", nil, append(history, words)...)
		},
		"another model": func(s *service, history []providers.Message) *response {
			s.model.ID += "-other"
			return s.ask("s", weatherTool(), append(history, words)...)
		},
		"another provider's reply": func(s *service, history []providers.Message) *response {
			return s.ask("s", weatherTool(), append(history, say(providers.Assistant, "It is fine."), words)...)
		},
	} {
		inBubble(t, name, func(t *testing.T, s *service) {
			s.wantFresh(ask(s, s.park()))
			if uploads := s.sent("upload_tool_call_result"); len(uploads) > 0 || !s.opened("completion")[0].closed.Load() || s.toolTurns.Load() != 0 {
				t.Errorf("the old turn is open, or was sent %q", uploads)
			}
		})
	}
}

func TestAUserWhoNeverGotTheLatestCallCanGoOn(t *testing.T) {
	inBubble(t, "", func(t *testing.T, s *service) {
		history := s.park()
		second := s.ask("s", weatherTool(), history...)
		synctest.Wait()
		s.callWeather("call-2")
		s.wantFresh(s.ask("s", weatherTool(), append(slices.Clone(history), say(providers.User, "Go on."))...))

		s.ask("s", weatherTool(), append(history, say(providers.Assistant, "", second.calls...), resultOf("call-2", "Rainy."))...)
		synctest.Wait()
		if uploads := s.sent("upload_tool_call_result"); len(uploads) != 2 || !strings.Contains(uploads[1], "Rainy.") {
			t.Errorf("the turn did not stay usable: %q", uploads)
		}
	})
}

func TestAPanicFailsOnlyItsTurn(t *testing.T) {
	for _, name := range []string{"completion", "chunk_stream", "upload_command_result"} {
		inBubble(t, name, func(t *testing.T, s *service) {
			s.panicOn = name
			r := s.ask("s", weatherTool(), say(providers.User, "hi"))
			if synctest.Wait(); r.ending == "" {
				s.order("command", "1", "any", nil)
			}
			if r.ending != "internal_error" || s.toolTurns.Load() != 0 {
				t.Errorf("got %+v, with %d turns open", r, s.toolTurns.Load())
			}
		})
	}
}

func TestOpenToolTurnsAreCapped(t *testing.T) {
	inBubble(t, "", func(t *testing.T, s *service) {
		ask := func(tools []providers.Tool) *response {
			r := s.ask("", tools, say(providers.User, "hi"))
			synctest.Wait()
			return r
		}
		first := ask(weatherTool())
		for range 199 {
			ask(weatherTool())
		}
		if r := ask(weatherTool()); r.ending != "too_many_tool_turns" || len(s.sent("completion")) != 200 {
			t.Fatalf("got %+v after %d completions", r, len(s.sent("completion")))
		}
		if r := ask(nil); r.ending != "" {
			t.Errorf("a turn without tools got %s", r.ending)
		}
		first.hangUp()
		synctest.Wait()
		if r := ask(weatherTool()); r.ending != "" || s.toolTurns.Load() != 200 {
			t.Errorf("once one had ended: %+v, with %d open", r, s.toolTurns.Load())
		}
	})
}

func TestASilentChannelIsReopenedAndThatIsNoFailure(t *testing.T) {
	inBubble(t, "", func(t *testing.T, s *service) {
		s.onChannel = func(c *stream) { c.send("id: 7\ndata: {}\n\n") } // no heartbeat, which would excuse a failure
		r := s.ask("s", weatherTool(), say(providers.User, "hi"))
		for open := 1; open <= 5; open++ {
			s.pass(14 * time.Second)
			early := len(s.opened("chunk_stream"))
			s.pass(time.Second)
			if all := s.opened("chunk_stream"); early != open || len(all) != open+1 || !all[open-1].closed.Load() || all[open].header.Get("Last-Event-ID") != "7" {
				t.Fatalf("silence %d: %d channels before its end, and %d after", open, early, len(all))
			}
		}
		if s.callWeather("call-1"); r.ending != "tool_calls" {
			t.Errorf("got %+v", r)
		}
	})
}
