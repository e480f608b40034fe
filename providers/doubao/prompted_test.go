package doubao_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/xadapter/x-adapter/providers"
)

// promptService takes the prompt route, since its account has no connector.
func promptService(t *testing.T) *service {
	s := newService(t)
	s.noConnector = true
	t.Cleanup(s.close)
	return s
}

func markerOf(request string) string {
	return regexp.MustCompile(`calls_([0-9a-f]{16})`).FindStringSubmatch(request)[1]
}

func TestACallMayStartABlockOrAMessage(t *testing.T) {
	event := func(name, data string) string { return "event: " + name + "\ndata: " + data + "\n\n" }
	block := func(id, text string) string {
		return fmt.Sprintf(`{"block_id":%q,"content":{"text_block":{"text":%q}}}`, id, text)
	}
	message := func(id string, blocks ...string) string {
		return `{"meta":{"message_id":"` + id + `"},"content":{"content_block":[` + strings.Join(blocks, ",") + `]}}`
	}
	opening := func(id string, blocks ...string) string { return event("STREAM_MSG_NOTIFY", message(id, blocks...)) }
	note, call := block("a", "Looking."), block("b", `{"calls_MARKER":[{"name":"get_weather","arguments":{"city":"Oslo"}}]}`)

	for _, test := range []struct{ name, events, text, ending string }{
		{"a block", opening("2", note, call), "Looking.\n", "tool_calls"},
		{"a message", opening("2", note) + opening("3", call), "Looking.\n", "tool_calls"},
		{"a snapshot", opening("2", block("a", "Look")) + event("ASYNC_CHUNK_SNAPSHOT", `{"message_snapshots":[`+message("2", note, call)+`]}`), "Looking.\n", "tool_calls"},
		{"a full message", opening("2", note) + event("FULL_MSG_NOTIFY", `{"message":{"message_id":"2","user_type":2,"content_block":[`+note+","+call+`]}}`), "Looking.\n", "tool_calls"},
		{"after a line break", opening("2", block("a", "Looking.\n"), call), "Looking.\n", "tool_calls"},
		{"other text is joined", opening("2", note, block("b", " Done.")), "Looking. Done.", "stop"},
		{"an object within a block", opening("2", note, block("a", "{}")), "Looking.{}", "stop"},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := promptService(t)
				r := s.ask("s", weatherTool(), say(providers.User, "hi"))
				synctest.Wait()
				reply := s.latest("completion")
				reply.send(strings.ReplaceAll(test.events, "MARKER", markerOf(reply.request)) + event("SSE_REPLY_END", `{"end_type":3}`))
				reply.end()
				synctest.Wait()
				if r.text != test.text || r.ending != test.ending {
					t.Errorf("got %q and %s, want %q and %s", r.text, r.ending, test.text, test.ending)
				}
			})
		})
	}
}

func TestAnErrorDoesNotShowTheMarker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := promptService(t)
		var failure *providers.Error
		go func() {
			req := &providers.Request{Model: s.model, Tools: weatherTool(), Messages: []providers.Message{say(providers.User, "hi")}}
			for _, err := range s.provider.Stream(t.Context(), req) {
				if err != nil {
					failure = providers.AsError(err)
				}
			}
		}()
		synctest.Wait()
		reply := s.latest("completion")
		marker := markerOf(reply.request)
		reply.send("event: STREAM_ERROR\ndata: {\"code\":7,\"message\":\"cannot read calls_" + marker + "\",\"calls_" + marker + "\":[]}\n\n")
		synctest.Wait()
		if failure == nil || !strings.Contains(failure.Detail, "cannot read") {
			t.Fatalf("got %+v", failure)
		}
		if shown := failure.Detail + failure.Message + failure.Shape; strings.Contains(shown, marker) {
			t.Errorf("the marker is in %q", shown)
		}
	})
}
