package doubao_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// eachWay runs a test with the service's bytes whole, and one at a time.
func eachWay(t *testing.T, name string, test func(*testing.T, *service)) {
	for _, oneByte := range []bool{false, true} {
		t.Run(fmt.Sprint(name, " oneByte=", oneByte), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newService(t)
				defer s.close()
				s.oneByte = oneByte
				test(t, s)
			})
		})
	}
}

func (s *service) reply(text string) {
	synctest.Wait()
	s.latest("completion").send(text)
	s.latest("completion").end()
	synctest.Wait()
}

func TestSampleStreams(t *testing.T) {
	for file, want := range map[string]string{
		"text.sse":                          "|Hello, 世界!!|stop",
		"reasoning.sse":                     "Six times seven.|It is 42.|stop",
		"snapshot.sse":                      "|One, two, three.|stop",
		"server-tool.sse":                   "|There are two files.|stop",
		"prompted-call.sse":                 "|Reading it.\n" + `{"calls_5f0c9a7e41d2b863":[{"name":"read","arguments":{"path":"a.go"}}]}|stop`,
		"empty.sse":                         "||upstream_invalid_response",
		"error-plan-limit.sse":              "||doubao_plan_limit",
		"keepalive.sse":                     "||upstream_stream_truncated",
		"error-rate-limit.sse":              "||upstream_rate_limited",
		"error-verification.sse":            "||doubao_verification_required",
		"error-expired-login.sse":           "||invalid_doubao_credentials",
		"error-expired-login.response.json": "||invalid_doubao_credentials",
	} {
		eachWay(t, file, func(t *testing.T, s *service) {
			r := s.ask("", nil, say(providers.User, "hi"))
			s.reply(sampleText(t, file))
			if got := r.reasoning + "|" + r.text + "|" + r.ending; got != want || r.calls != nil {
				t.Errorf("got %s with calls %v, want %s", got, r.calls, want)
			}
			if log := s.log.String(); strings.Contains(log, "FAKE") || strings.Contains(log, "tool=bash block_id=x1 state=completed") != (file == "server-tool.sse") {
				t.Errorf("log:\n%s", log)
			}
		})
	}
}

func event(name, data string) string { return "event: " + name + "\ndata: " + data + "\n\n" }

func opening(id, blocks string) string {
	return event("STREAM_MSG_NOTIFY", `{"meta":{"message_id":`+id+`},"content":{"content_block":[`+blocks+`]}}`)
}

func delta(text string) string { return event("CHUNK_DELTA", `{"text":"`+text+`"}`) }
func end(kind string) string   { return event("SSE_REPLY_END", `{"end_type":`+kind+`}`) }

func TestStreamsBeyondTheSamples(t *testing.T) {
	const a = `{"block_id":"a","content":{"text_block":{"text":"a"}}}`
	patch := func(blocks string) string {
		return event("stream_chunk", `{"patch_op":[{"patch_object":"1","patch_value":{"content_block":[`+blocks+`]}}]}`)
	}
	for name, c := range map[string][2]string{
		"a delta before any block":        {delta("x") + opening("1", a) + end(`"1"`), "|xa|stop"},
		"a message after the end":         {opening("1", a) + end("1") + opening("2", a), "|aa|upstream_stream_truncated"},
		"an error after the end":          {delta("x") + end("1") + event("gateway-error", `{"code":1}`), "|x|upstream_sse_error"},
		"a snapshot that contradicts":     {opening("1", a) + patch(`{"patch_type":2,"content":{"text_block":{"text":"b"}}}`) + end("3"), "|a|stop"},
		"content inside a string":         {opening("1", `{"block_id":1,"content":"{\"text_block\":{\"text\":\"a\"}}"}`) + end("3"), "|a|stop"},
		"a delta after a tool's block":    {opening("1", `{"block_id":"t","content":{"grep_block":{}}}`) + delta("x") + end("3"), "||upstream_invalid_response"},
		"reasoning known by its icon":     {opening("1", `{"content":{"text_block":{"text":"r","icon_url":"/Deep_Think.png"}}}`) + delta("s") + end("3"), "rs||upstream_invalid_response"},
		"a character split across deltas": {delta(`\ud83c`) + delta(`\udf0a`) + event("CHUNK_DELTA", "nonsense") + end("3"), "|🌊|stop"},
		"a brief that names no message":   {delta("x") + opening("1", a) + opening("2", a) + event("SSE_REPLY_END", `{"end_type":1,"msg_finish_attr":{"brief":"ab"}}`), "|xaab|stop"},
		"a question for the page":         {opening("1", `{"content":{"interaction_ask_block":{"status":1}}}`), "||doubao_interaction_required"},
	} {
		eachWay(t, name, func(t *testing.T, s *service) {
			r := s.ask("", nil, say(providers.User, "hi"))
			if s.reply(c[0]); r.reasoning+"|"+r.text+"|"+r.ending != c[1] {
				t.Errorf("got %+v, want %s", r, c[1])
			}
		})
	}
}

func TestAStreamThatStaysOpenEndsTwoSecondsAfterTheReply(t *testing.T) {
	eachWay(t, "", func(t *testing.T, s *service) {
		r := s.ask("", nil, say(providers.User, "hi"))
		synctest.Wait()
		s.latest("completion").send(delta("x") + end("3"))
		for _, want := range []string{"", "stop"} {
			s.pass(time.Second)
			s.latest("completion").send(event("SSE_HEARTBEAT", "{}"))
			if synctest.Wait(); r.ending != want {
				t.Errorf("ending = %q, want %q", r.ending, want)
			}
		}
	})
}

// sameJSON compares a request with a sample, apart from what differs in each run.
func sameJSON(t *testing.T, got, want string) {
	t.Helper()
	var values [2]any
	for i, text := range []string{got, want} {
		for pattern, constant := range map[string]string{
			`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`: "UUID",
			`local_\d+_\d+`: "LOCAL",
			`("create_time_ms"|"req_create_time_sec"): ?\d+`: "$1:0",
			`x-adapter-[^\\"]*`:        "HOST",
			`/[^\\"]*/workspaces/w\d+`: "WORKSPACE",
			`"w\d+\\*"`:                `"W"`,
			`Mac`:                      "Linux",
		} {
			text = regexp.MustCompile(pattern).ReplaceAllStringFunc(text, func(match string) string {
				if constant == `"W"` {
					return regexp.MustCompile(`\d+`).ReplaceAllString(match, "")
				}
				return regexp.MustCompile(pattern).ReplaceAllString(match, constant)
			})
		}
		if err := json.Unmarshal([]byte(text), &values[i]); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		values[i] = unnest(values[i])
	}
	if !reflect.DeepEqual(values[0], values[1]) {
		t.Errorf("got  %v\nwant %v", values[0], values[1])
	}
}

// unnest parses the JSON inside strings, whose order of keys is free, and marks that it was there.
func unnest(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = unnest(v[key])
		}
	case []any:
		for i := range v {
			v[i] = unnest(v[i])
		}
	case string:
		var inner map[string]any
		if json.Unmarshal([]byte(v), &inner) == nil {
			return []any{"in a string", unnest(inner)}
		}
	}
	return value
}

func TestSampleRequests(t *testing.T) {
	eachWay(t, "", func(t *testing.T, s *service) {
		history := []providers.Message{say(providers.System, "Be brief."), say(providers.User, "Say hello.")}
		r := s.ask("s", nil, history...)
		s.reply(sampleText(t, "text.sse"))
		s.ask("s", nil, append(history, say(providers.Assistant, r.text), say(providers.User, "Once more."))...)
		s.reply(sampleText(t, "text.sse"))
		sameJSON(t, s.sent("completion")[0], sampleText(t, "completion-first.request.json"))
		sameJSON(t, s.sent("completion")[1], sampleText(t, "completion-next.request.json"))
	})
}

// bridged is the sample tool turn, up to the point where Doubao waits for a result.
type bridged struct {
	*service
	first     *response
	localized *strings.Replacer
	workspace string
	finish    func()
}

func beginSampleTurn(t *testing.T, s *service, tools []providers.Tool, frames string) *bridged {
	b := &bridged{service: s, first: s.ask("s", tools, say(providers.User, "Weather in Sampletown?"))}
	synctest.Wait()
	completion := s.latest("completion")
	sandbox, workspace := completion.sandbox()
	b.workspace = workspace
	b.localized = strings.NewReplacer("sandbox-00000000-0000-4000-8000-000000000021", sandbox, "/home/example/.x-adapter/doubao-work/workspaces/w1", workspace)
	before, after, _ := strings.Cut(sampleText(t, "bridge/08-completion.sse"), ": the stream idles")
	b.finish = func() { s.reply(": " + after) }
	s.latest("chunk_stream").send(b.localized.Replace(frames)) // ahead of the text, as can happen
	completion.send(before)
	s.pass(time.Second)
	return b
}

func (b *bridged) answer(text string) *response {
	r := b.ask("s", weatherTool(), say(providers.User, "Weather in Sampletown?"), say(providers.Assistant, b.first.text, b.first.calls...), resultOf(b.first.calls[0].CallID, text))
	synctest.Wait()
	return r
}

type step struct{ Frame, Upload json.RawMessage }

func steps(t *testing.T, file string) (all []step) {
	if err := json.Unmarshal([]byte(sampleText(t, file)), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func (s step) frame() string {
	line, _ := json.Marshal(s.Frame)
	return "data: " + string(line) + "\n\n"
}

func TestSampleToolTurn(t *testing.T) {
	eachWay(t, "in time", func(t *testing.T, s *service) {
		b := beginSampleTurn(t, s, weatherTool(), sampleText(t, "bridge/04-channel.sse"))
		call := providers.Part{Kind: providers.CallPart, CallID: "call-1", Name: "get_weather", Text: `{"city":"Sampletown"}`}
		if r := b.first; r.text != "Checking. " || r.ending != "tool_calls" || !reflect.DeepEqual(r.calls, []providers.Part{call}) {
			t.Fatalf("first response: %+v", r)
		}
		if written, _ := os.ReadFile(filepath.Join(b.workspace, "notes/a.txt")); string(written) != "FAKE" {
			t.Errorf("the workspace has %q", written)
		}
		second := b.answer("21 C, clear")
		if b.finish(); second.text != "It is 21 C and clear." || second.ending != "stop" || len(s.sent("upload_tool_call_result")) != 2 {
			t.Fatalf("second response: %+v", second)
		}
		sameJSON(t, s.sent("chunk_stream")[0], sampleText(t, "bridge/02-channel.request.json"))
		sameJSON(t, s.sent("completion")[0], sampleText(t, "bridge/03-completion.request.json"))
		sameJSON(t, s.sent("upload_command_result")[0], sampleText(t, "bridge/05-command-result.request.json"))
		sameJSON(t, s.sent("upload_tool_call_result")[0], sampleText(t, "bridge/06-parallel-refusal.request.json"))
		sameJSON(t, s.sent("upload_tool_call_result")[1], sampleText(t, "bridge/07-result.request.json"))
	})

	eachWay(t, "slow", func(t *testing.T, s *service) {
		b, slow := beginSampleTurn(t, s, weatherTool(), sampleText(t, "bridge/04-channel.sse")), steps(t, "bridge/09-slow-tool.json")
		s.pass(40 * time.Second)
		s.latest("chunk_stream").send(b.localized.Replace(slow[1].frame()))
		b.answer("21 C, clear")
		b.finish()
		sameJSON(t, s.sent("upload_tool_call_result")[1], string(slow[0].Upload))
		sameJSON(t, s.sent("upload_tool_call_result")[2], string(slow[2].Upload))
	})

	eachWay(t, "built in", func(t *testing.T, s *service) {
		builtIn := steps(t, "bridge/10-builtin.json")
		b := beginSampleTurn(t, s, []providers.Tool{{Name: "Read"}}, builtIn[0].frame())
		if got := b.first.calls[0]; got.Name != "Read" || got.Text != `{"file_path":"/home/example/project/a.txt"}` {
			t.Errorf("call = %+v", got)
		}
		b.answer("FAKE file text")
		b.finish()
		sameJSON(t, s.sent("upload_tool_call_result")[0], string(builtIn[1].Upload))
	})
}

func TestOutputWhileAToolRunsIsKeptUpToItsCap(t *testing.T) {
	for size, want := range map[int]string{3: "stop", 5: "previous_response_unavailable"} {
		synctest.Test(t, func(t *testing.T) {
			s := newService(t)
			defer s.close()
			b := beginSampleTurn(t, s, weatherTool(), sampleText(t, "bridge/04-channel.sse"))
			s.reply(strings.Repeat(delta(strings.Repeat("x", 1<<19)), 2*size) + end("3"))
			if r := b.answer("late"); r.ending != want || want == "stop" && len(r.text) != size<<20 {
				t.Errorf("%d MiB: %s with %d bytes", size, r.ending, len(r.text))
			}
		})
	}
}
