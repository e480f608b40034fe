package doubao_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/xadapter/x-adapter/providers"
)

const (
	toolLimit = 10 * time.Minute
	// aMoment covers a reconnect and the settling of a call.
	aMoment = 1100 * time.Millisecond
)

// session is what a client and the service each know of one turn. The gateway's own
// state is never read: the model goes by what those two have seen.
type session struct {
	name       string
	completion *stream
	sandbox    string
	responses  []*response
	history    []providers.Message

	said      string
	calls     []string // every call that the service has made, by ID
	due       []string // the arguments of those that the client must have got
	results   []string // that the client has given
	firstCall time.Time
	hungUp    bool
	ended     bool // the service has ended its reply
}

func (c *session) last() *response { return c.responses[len(c.responses)-1] }
func (c *session) listening() bool { return c.last().ending == "" }
func (c *session) owesResult() bool {
	return c.last().ending == "tool_calls"
}

// mayExpire and mustExpire differ by the moment in which the first call was on its way.
func (c *session) mayExpire() bool {
	return !c.firstCall.IsZero() && time.Since(c.firstCall) >= toolLimit
}
func (c *session) mustExpire() bool {
	return !c.firstCall.IsZero() && time.Since(c.firstCall) >= toolLimit+aMoment
}

type fixture struct {
	*service
	t        *rapid.T
	sessions []*session
	frames   []string
	serial   int
	received map[string][]upload // by sandbox
	parsed   int
}

type upload struct{ callID, text string }

func (w *fixture) uploads(c *session) []upload {
	for _, body := range w.sent("upload_tool_call_result")[w.parsed:] {
		var sent struct {
			Sandbox string `json:"sandbox_id"`
			Result  struct {
				ID  string
				Raw string `json:"raw_result"`
			} `json:"tool_result"`
		}
		var raw struct{ Content []struct{ Text string } }
		if json.Unmarshal([]byte(body), &sent) != nil || json.Unmarshal([]byte(sent.Result.Raw), &raw) != nil {
			w.t.Fatalf("upload = %s", body)
		}
		w.received[sent.Sandbox] = append(w.received[sent.Sandbox], upload{sent.Result.ID, raw.Content[0].Text})
		w.parsed++
	}
	return w.received[c.sandbox]
}

// uploaded counts the times that the service has been given this text.
func (w *fixture) uploaded(c *session, text string) (n int) {
	for _, u := range w.uploads(c) {
		if u.text == text {
			n++
		}
	}
	return n
}

// free reports whether the service has had the result of every call that the client got.
func (w *fixture) free(c *session) bool {
	return len(c.results) == len(c.due) && (len(c.due) == 0 || w.uploaded(c, c.results[len(c.results)-1]) == 1)
}

func (w *fixture) pick(fits func(*session) bool) *session {
	fitting := slices.DeleteFunc(slices.Clone(w.sessions), func(c *session) bool { return !fits(c) })
	if len(fitting) == 0 {
		w.t.Skip("no session fits")
	}
	return fitting[rapid.IntRange(0, len(fitting)-1).Draw(w.t, "session")]
}

func serviceCanAct(c *session) bool {
	return !c.ended && !c.completion.closed.Load() && len(c.calls) < 16
}

func (w *fixture) begin() {
	if len(slices.DeleteFunc(slices.Clone(w.sessions), func(c *session) bool { return !serviceCanAct(c) })) == 3 {
		w.t.Skip("enough are open")
	}
	c := &session{name: fmt.Sprint("session", len(w.sessions))}
	c.history = []providers.Message{say(providers.User, c.name)}
	c.responses = []*response{w.ask(c.name, weatherTool(), c.history...)}
	synctest.Wait()
	c.completion = w.latest("completion")
	c.sandbox, _ = c.completion.sandbox()
	w.sessions = append(w.sessions, c)
}

func (w *fixture) speak(c *session) {
	w.serial++
	text := fmt.Sprintf("%s says %d. ", c.name, w.serial)
	c.said += text
	c.completion.send(delta(text))
	synctest.Wait()
}

// call sends a frame to the newest channel, whichever turn opened it. Every turn numbers its calls alike.
func (w *fixture) call(c *session, tool string) {
	id := fmt.Sprint("call-", len(c.calls))
	arguments := fmt.Sprintf(`{"city":"%s %s"}`, c.name, id)
	input, _ := json.Marshal(map[string]string{"connector_id": "40000000000000001", "remote_tool_name": tool, "raw_arguments": arguments})
	frame, _ := json.Marshal(map[string]any{"event_type": 1, "sandbox_id": c.sandbox, "tool_call": map[string]string{"id": id, "name": "connector.call", "input": string(input)}})
	if c.calls = append(c.calls, id); tool == "get_weather" && w.free(c) {
		if c.due = append(c.due, arguments); c.firstCall.IsZero() {
			c.firstCall = time.Now()
		}
	}

	w.mu.Lock()
	w.frames = append(w.frames, "data: "+string(frame)+"\n\n")
	for _, channel := range slices.Backward(w.streams["chunk_stream"]) {
		if !channel.closed.Load() {
			channel.send(w.frames[len(w.frames)-1])
			break
		}
	}
	w.mu.Unlock()
	w.pass(aMoment)
}

func (w *fixture) answer(c *session) {
	last := c.last()
	c.results = append(c.results, fmt.Sprintf("result %d of %s", len(c.results), c.name))
	c.history = append(c.history, say(providers.Assistant, last.text, last.calls...), resultOf(last.calls[0].CallID, c.results[len(c.results)-1]))
	late := c.mustExpire()
	c.responses = append(c.responses, w.ask(c.name, weatherTool(), c.history...))
	if synctest.Wait(); late && c.last().ending != "doubao_tool_turn_expired" {
		w.t.Fatalf("%s: a late result got %q", c.name, c.last().ending)
	}
}

// misdirect sends a result for a call that is not this session's to answer now.
func (w *fixture) misdirect(c *session) {
	var ids []string
	for _, other := range w.sessions {
		for _, r := range other.responses {
			if len(r.calls) > 0 && r != c.last() {
				ids = append(ids, r.calls[0].CallID)
			}
		}
	}
	id := rapid.SampledFrom(append(ids, "made-up")).Draw(w.t, "id")
	request := []providers.Message{c.history[0], say(providers.Assistant, "", providers.Part{Kind: providers.CallPart, CallID: id}), resultOf(id, "misdirected")}
	if len(c.results) > 0 && rapid.Bool().Draw(w.t, "beside a result that it has sent before") {
		request = append(request, c.history[len(c.history)-1])
	}
	r := w.ask(c.name, weatherTool(), request...)
	synctest.Wait()
	if !slices.Contains([]string{"tool_output_mismatch", "previous_response_unavailable", "doubao_tool_turn_expired"}, r.ending) || r.text != "" {
		w.t.Fatalf("%s: a result for %s got %+v", c.name, id, r)
	}
}

func (w *fixture) end(c *session) {
	c.ended = true
	c.completion.send(end("3"))
	c.completion.end()
	synctest.Wait()
}

func (w *fixture) check(c *session) {
	var texts, got []string
	for _, r := range c.responses {
		texts = append(texts, r.text)
		for _, call := range r.calls {
			got = append(got, call.Text)
		}
	}
	heard, ending, cut := strings.Join(texts, ""), c.last().ending, c.hungUp || c.mayExpire()
	if c.ended && c.said == "" && len(got) == 0 && !cut { // a reply with no text and no call
		if ending != "upstream_invalid_response" {
			w.t.Fatalf("%s was empty, and ended with %s", c.name, ending)
		}
		ending = "stop"
	}
	switch {
	case !slices.Equal(got, c.due) && (!cut || !slices.Equal(got, c.due[:len(c.due)-1])):
		w.t.Fatalf("%s got the calls %q, want %q", c.name, got, c.due)
	case !strings.HasPrefix(c.said, heard), heard != c.said && (ending == "" || ending == "stop"):
		w.t.Fatalf("%s heard %q of %q", c.name, heard, c.said)
	case ending == "stop" && !c.ended, !cut && !slices.Contains([]string{"", "stop", "tool_calls"}, ending):
		w.t.Fatalf("%s ended with %s", c.name, ending)
	case (c.hungUp || c.mustExpire()) && (ending == "" || !c.completion.closed.Load()):
		w.t.Fatalf("%s is still open", c.name)
	case w.uploaded(c, "misdirected") > 0:
		w.t.Fatalf("%s was given a result that is not its own", c.name)
	}

	answered := map[string]bool{}
	for _, u := range w.uploads(c) {
		if answered[u.callID] || !slices.Contains(c.calls, u.callID) || strings.HasPrefix(u.text, "result") && !slices.Contains(c.results, u.text) {
			w.t.Fatalf("%s: a stray upload %+v", c.name, u)
		}
		answered[u.callID] = true
	}
	for i, result := range c.results {
		if n := w.uploaded(c, result); n > 1 || n == 0 && i < len(c.due)-1 {
			w.t.Fatalf("%q went up %d times", result, n)
		}
	}
	// The service waits for one answer at most: that of the client's call, or of a wait call.
	if open := len(c.calls) - len(answered); !cut && !c.ended && (open > 1 || open == 1 && !c.owesResult()) {
		w.t.Fatalf("%s leaves %d calls unanswered", c.name, open)
	}
}

// windUp plays every turn that is left to its end, as a well-behaved model and client would.
func (w *fixture) windUp() {
	w.pass(aMoment)
	for _, c := range w.sessions {
		if c.owesResult() {
			w.answer(c)
		}
		if c.listening() && !w.free(c) && len(c.calls) < 16 {
			if w.call(c, "x_adapter_wait"); !w.free(c) && !c.mayExpire() {
				w.t.Fatalf("%s: the result was lost", c.name)
			}
		}
		if c.listening() {
			w.end(c)
		}
		if w.check(c); c.listening() {
			w.t.Fatalf("%s has no end", c.name)
		}
	}
	for _, s := range slices.Concat(w.opened("completion"), w.opened("chunk_stream")) {
		if !s.closed.Load() {
			w.t.Fatalf("a stream is left open: %.80s", s.request)
		}
	}
	if n := w.toolTurns.Load(); n != 0 {
		w.t.Fatalf("%d tool turns are still counted", n)
	}
}

func TestToolTurnsInAnyOrder(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "30", "rapid.nofailfile": "true"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			_ = setting.Value.Set(value)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) { // which also fails if a goroutine is left
			w := &fixture{service: newService(t), t: t, received: map[string][]upload{}}
			defer w.close()
			w.onChannel = func(channel *stream) { channel.send(heartbeat + strings.Join(w.frames[max(len(w.frames)-4, 0):], "")) } // each replays old frames
			anyone := func(*session) bool { return true }
			t.Repeat(map[string]func(*rapid.T){
				"begin": func(*rapid.T) { w.begin() },
				"speak": func(*rapid.T) { w.speak(w.pick(serviceCanAct)) },
				"call":  func(*rapid.T) { w.call(w.pick(serviceCanAct), "get_weather") },
				"other": func(t *rapid.T) {
					w.call(w.pick(serviceCanAct), rapid.SampledFrom([]string{"x_adapter_wait", "unknown"}).Draw(t, "tool"))
				},
				"answer": func(*rapid.T) { w.answer(w.pick((*session).owesResult)) },
				"dawdle": func(t *rapid.T) {
					c := w.pick(func(c *session) bool { return c.owesResult() && serviceCanAct(c) })
					w.pass(41 * time.Second)
					for range rapid.IntRange(0, 2).Draw(t, "waits") {
						if serviceCanAct(c) {
							w.call(c, "x_adapter_wait")
						}
					}
				},
				"misdirect": func(*rapid.T) { w.misdirect(w.pick(anyone)) },
				"sleep": func(t *rapid.T) {
					w.pass(rapid.SampledFrom([]time.Duration{time.Second, 41 * time.Second, 41 * time.Second, 5 * time.Minute}).Draw(t, "time"))
				},
				"reconnect": func(*rapid.T) {
					for _, channel := range w.opened("chunk_stream") {
						channel.end()
					}
					synctest.Wait()
				},
				"leave": func(t *rapid.T) {
					if rapid.Bool().Draw(t, "the service") {
						w.end(w.pick(serviceCanAct))
						return
					}
					c := w.pick((*session).listening)
					c.hungUp = true
					c.last().hangUp()
					synctest.Wait()
				},
				"": func(*rapid.T) {
					for _, c := range w.sessions {
						w.check(c)
					}
				},
			})
			w.windUp()
		})
	})
}
