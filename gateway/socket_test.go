package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/xadapter/x-adapter/providers"
)

type socket struct {
	t    *testing.T
	conn *websocket.Conn
}

func (r *rig) tryDial(headers ...string) (*socket, int) {
	r.t.Helper()
	header := http.Header{}
	for i := 0; i < len(headers); i += 2 {
		header.Set(headers[i], headers[i+1])
	}
	conn, resp, err := websocket.Dial(r.t.Context(), r.url+responsesPath, &websocket.DialOptions{HTTPClient: r.client, HTTPHeader: header})
	if resp == nil {
		r.t.Fatal(err)
	}
	if err != nil {
		return nil, resp.StatusCode
	}
	conn.SetReadLimit(-1)
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	return &socket{r.t, conn}, resp.StatusCode
}

func (r *rig) dial(headers ...string) *socket {
	r.t.Helper()
	s, status := r.tryDial(headers...)
	if s == nil {
		r.t.Fatalf("the handshake got %d", status)
	}
	return s
}

func (s *socket) send(message string) {
	s.t.Helper()
	if err := s.conn.Write(s.t.Context(), websocket.MessageText, []byte(message)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *socket) next() string {
	s.t.Helper()
	_, event, err := s.conn.Read(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	return string(event)
}

// end returns the event that ends the next reply.
func (s *socket) end() string {
	s.t.Helper()
	for {
		switch event := s.next(); at(s.t, event, "type") {
		case "error", "response.completed", "response.failed", "response.incomplete":
			return event
		}
	}
}

// complete sends a message, and returns the ID of its response as a field for the next.
func (s *socket) complete(message string) (previous string) {
	s.t.Helper()
	s.send(message)
	event := s.end()
	if at(s.t, event, "type") != "response.completed" {
		s.t.Fatalf("got %s", event)
	}
	return fmt.Sprintf(`"previous_response_id":%q`, at(s.t, event, "response", "id"))
}

func (s *socket) wantError(status int, code string) string {
	s.t.Helper()
	event := s.next()
	if at(s.t, event, "type") != "error" || at(s.t, event, "status") != float64(status) || at(s.t, event, "error", "code") != code {
		s.t.Fatalf("got %s, want the error %d %s", event, status, code)
	}
	return event
}

func (s *socket) wantRefused(message string, status int, code string) string {
	s.t.Helper()
	s.send(message)
	return s.wantError(status, code)
}

func (s *socket) wantClosed(status websocket.StatusCode) {
	s.t.Helper()
	if _, event, err := s.conn.Read(s.t.Context()); websocket.CloseStatus(err) != status {
		s.t.Fatalf("got %s and %v, want a close with %v", event, err, status)
	}
}

// create is a message for the model p-m. input is JSON.
func create(input string, fields ...string) string {
	return `{` + strings.Join(append([]string{`"type":"response.create","model":"p-m","input":` + input}, fields...), ",") + `}`
}

const unstored = `"store":false`

func textsOf(req *providers.Request) string {
	var texts []string
	for _, message := range req.Messages {
		for _, part := range message.Parts {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "|")
}

func TestSocketSendsTheEventsOfAStream(t *testing.T) {
	p := newFake("p")
	p.play(says(text("one\n\ndata: two"), finish))
	r := start(t, "", p)
	var want []any
	for line := range strings.Lines(r.post(responsesPath, hello(responsesPath, "p-m", streamed)).body) {
		if name, ok := strings.CutPrefix(line, "event: "); ok {
			want = append(want, strings.TrimSpace(name))
		}
	}

	s := r.dial()
	for range 2 {
		s.send(create(`"hi"`, "\"tools\":[{\"type\":\"function\",\"name\":\"f\",\"parameters\":{\n\"type\":\"object\"\r\n}}]", `"stream_options":{}`))
		var event string
		for i, name := range want {
			event = s.next()
			if at(t, event, "type") != name || at(t, event, "sequence_number") != float64(i) {
				t.Fatalf("event %d is %s, want %s", i, event, name)
			}
		}
		wantIn(t, event, `"one\n\ndata: two"`)
	}
	if extra := p.last().Extra; extra != nil {
		t.Errorf("the transport's fields went upstream: %s", extra)
	}
	if got := strings.Count(r.log.String(), `"socket_id":"xa_`); got != 3 {
		t.Errorf("%d log lines name the socket, want the handshake and two requests:\n%s", got, r.log.String())
	}
}

func TestSocketContinuesWhatIsNotStored(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	s := r.dial()
	first := s.complete(create(`"a"`, unstored, `"instructions":"old"`))
	session := p.last().Session
	second := s.complete(create(`[ ]`, unstored, first, `"generate":false`))
	third := s.complete(create(`"b"`, unstored, second, `"instructions":"new"`))
	if got := textsOf(p.last()); got != "new|a|ok|b" || len(p.seen()) != 2 || p.last().Session != session {
		t.Errorf("request %d has %q in session %q, want the second, in %q", len(p.seen()), got, p.last().Session, session)
	}

	s.wantRefused(create(`"c"`, unstored, first), 400, "previous_response_not_found")
	r.dial().wantRefused(create(`"c"`, unstored, third), 400, "previous_response_not_found")
	overHTTP := r.open(http.MethodPost, responsesPath, strings.NewReader(hello(responsesPath, "p-m", third)))
	defer overHTTP.Body.Close()
	if overHTTP.StatusCode != http.StatusConflict {
		t.Errorf("HTTP got %d, want 409", overHTTP.StatusCode)
	}

	orphan := `[{"type":"function_call_output","call_id":"none","output":"x"}]`
	wantIn(t, s.wantRefused(create(orphan, unstored, third), 400, "invalid_input"), `"input[0].call_id"`)
	s.wantRefused(create(`"c"`, unstored, third), 400, "previous_response_not_found")
}

func TestSocketMixesStoredAndUnstored(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	previous := r.dial().complete(create(`"a"`))
	s := r.dial()
	previous = s.complete(create(`"b"`, previous, unstored))
	previous = s.complete(create(`"c"`, previous, unstored))
	previous = s.complete(create(`"d"`, previous))
	r.dial().complete(create(`"e"`, previous))
	if got := textsOf(p.last()); got != "a|ok|b|ok|c|ok|d|ok|e" {
		t.Errorf("the model got %q", got)
	}
}

// Codex declares tools in its input, and sends that only once on a socket.
func TestSocketContinuationEqualsTheWholeInput(t *testing.T) {
	const (
		tools  = `{"type":"additional_tools","tools":[{"type":"namespace","name":"fs","tools":[{"type":"custom","name":"patch"}]}]}`
		ask    = `{"role":"user","content":"edit"}`
		called = `{"type":"custom_tool_call","call_id":"c1","namespace":"fs","name":"patch","input":"diff"}`
		result = `{"type":"custom_tool_call_output","call_id":"c1","output":"done"}`
	)
	p := newFake("p")
	s := start(t, "", p).dial("Thread-Id", "thread")
	previous := s.complete(create(`[]`, unstored, `"generate":false`))
	s.wantRefused(create(`[]`, unstored, previous), 400, "invalid_input")
	previous = s.complete(create(`[`+tools+`]`, unstored, `"generate":false`))
	previous = s.complete(create(`[`+ask+`,`+called+`]`, unstored, previous, `"generate":false`))
	s.complete(create(`[`+result+`]`, unstored, previous, streamed))
	s.complete(create(`[`+tools+`,`+ask+`,`+called+`,`+result+`]`, unstored))

	continued, whole := p.seen()[0], p.seen()[1]
	if len(whole.Tools) != 1 || whole.Session != "thread" || !reflect.DeepEqual(continued, whole) {
		t.Errorf("continued:\n%+v\nwhole:\n%+v", continued, whole)
	}
}

func TestSocketSurvivesBadMessages(t *testing.T) {
	s := start(t, "[limits]\nmax_body_bytes = 2000\nmax_streams = 1", newFake("p")).dial()
	for _, bad := range []struct {
		message string
		status  int
		code    string
	}{
		{``, 400, "invalid_json"},
		{`{"type":`, 400, "invalid_json"},
		{`[]`, 400, "invalid_json"},
		{`{}`, 400, "invalid_input"},
		{`{"type":"response.append"}`, 400, "invalid_input"},
		{create(`7`), 400, "invalid_input"},
		{create(`"a"`, `"generate":"no"`), 400, "invalid_input"},
		{create(`"a"`, `"background":true`), 400, "invalid_input"},
		{`{"type":"response.create","model":"p-none","input":"a"}`, 404, "model_not_found"},
		{create(`"` + strings.Repeat("a", 1<<20) + `"`), 413, "request_body_too_large"},
	} {
		s.wantRefused(bad.message, bad.status, bad.code)
		s.complete("\uFEFF" + create(`"a"`))
	}
	if err := s.conn.Write(t.Context(), websocket.MessageBinary, []byte(create(`"a"`))); err != nil {
		t.Fatal(err)
	}
	s.wantError(400, "invalid_json")

	half := `"` + strings.Repeat("a", 1000) + `"`
	previous := s.complete(create(half, unstored))
	wantIn(t, s.wantRefused(create(half, unstored, previous), 413, "request_body_too_large"), "the conversation")
}

func TestSocketReportsUpstreamErrors(t *testing.T) {
	p := newFake("p")
	s := start(t, "", p).dial()
	limited := &providers.Error{Kind: providers.KindRateLimit, Code: "slow_down", Message: "wait", RetryAfter: 7 * time.Second}
	p.play(fails(limited))
	wantIn(t, s.wantRefused(create(`"a"`), 429, "slow_down"), `"retry-after":"7"`)
	p.play(fails(&providers.Error{Kind: providers.KindAuth, Code: "invalid_api_key", Message: "the upstream's key"}))
	s.wantRefused(create(`"a"`), 401, "invalid_api_key")
	p.play(fails(limited, text("so")))
	s.send(create(`"a"`))
	wantIn(t, s.end(), `"response.failed"`, "slow_down")
	p.play(says(text("ok"), finish))
	s.complete(create(`"a"`))
}

func TestSocketAnswersInOrder(t *testing.T) {
	s := start(t, "", newFake("p")).dial()
	s.send(`{"type":"response.processed","response_id":"resp_1"}`)
	for i := range 40 {
		s.send(create(`"a"`, fmt.Sprintf(`"instructions":"%d"`, i)))
	}
	for i := range 40 {
		if got := at(t, s.end(), "response", "instructions"); got != fmt.Sprint(i) {
			t.Fatalf("reply %d is to message %v", i, got)
		}
	}
}

func TestSocketResponseCanBeInterrupted(t *testing.T) {
	p := newFake("p")
	s := start(t, "[limits]\nmax_streams = 1", p).dial()
	interrupt := func(id any) {
		s.send(fmt.Sprintf(`{"type":"response.interrupt","response_id":%q,"mode":"discard_partial_items"}`, id))
	}
	for _, store := range []string{unstored, `"store":true`} {
		p.play(hangs(text("whole"), providers.Event{Kind: providers.Reasoning, Text: "half"}))
		s.send(create(`"a"`, store))
		id := at(t, s.next(), "response", "id")
		interrupt("resp_another")
		for at(t, s.next(), "delta") != "half" {
			continue
		}
		interrupt(id)
		last := s.end()
		if at(t, last, "response", "incomplete_details", "reason") != "interrupted" || strings.Contains(last, "half") {
			t.Fatalf("got %s", last)
		}

		p.play(says(text("ok"), finish))
		interrupt(id) // too late
		s.complete(create(`"b"`, store, fmt.Sprintf(`"previous_response_id":%q`, id)))
		if got := textsOf(p.last()); got != "a|whole|b" {
			t.Errorf("the model got %q", got)
		}
	}
}

func TestAnInterruptedCompactionLosesNothing(t *testing.T) {
	p := newFake("p")
	s := start(t, "", p).dial()
	previous := s.complete(create(`"a"`, unstored))
	p.play(hangs(text("half a summary")))
	s.send(create(`[{"type":"compaction_trigger"}]`, unstored, previous))
	id := at(t, s.next(), "response", "id")
	s.send(fmt.Sprintf(`{"type":"response.interrupt","response_id":%q}`, id))
	wantIn(t, s.end(), `"interrupted"`)

	p.play(says(text("ok"), finish))
	s.complete(create(`"b"`, unstored, fmt.Sprintf(`"previous_response_id":%q`, id)))
	if got := textsOf(p.last()); got != "a|ok|b" {
		t.Errorf("the model got %q", got)
	}
}

func TestSocketHandshakeIsGuarded(t *testing.T) {
	r := start(t, "[server]\nclient_token = 'FAKE-token'", newFake("p"))
	for origin, want := range map[string]int{
		"https://example.com": 403,
		"null":                403,
		"http://127.0.0.1:1":  403,
		strings.Replace(r.url, "127.0.0.1", "localhost", 1): 403,
		r.url: 101,
	} {
		if _, got := r.tryDial("Origin", origin, "X-Api-Key", "FAKE-token"); got != want {
			t.Errorf("origin %s got %d, want %d", origin, got, want)
		}
	}
	if _, got := r.tryDial(); got != 401 {
		t.Errorf("no token got %d", got)
	}
}

func TestSocketFollowsReloads(t *testing.T) {
	r := start(t, "", newFake("p"))
	use := func(toml string, p *fake) {
		set, done := build(t, toml, p).gateway.Borrow()
		done()
		r.gateway.Use(set)() // it would never return if the idle socket held the earlier set
	}
	s := r.dial("X-Api-Key", "FAKE-old")
	previous := s.complete(create(`"a"`, unstored))

	r.gateway.Refuse(&providers.Error{Code: "invalid_config", Message: "broken"})()
	s.wantRefused(create(`"x"`), 503, "invalid_config")

	next := newFake("p")
	use("[server]\nclient_token = 'FAKE-old'", next)
	s.complete(create(`"b"`, unstored, previous))
	if got := textsOf(next.last()); got != "a|ok|b" {
		t.Errorf("the new provider got %q", got)
	}

	use("[server]\nclient_token = 'FAKE-new'", next)
	s.wantRefused(create(`"c"`), 401, "invalid_api_key")
	s.wantClosed(websocket.StatusPolicyViolation)
}

func TestClosingASocketCancelsTheUpstream(t *testing.T) {
	for name, leave := range map[string]func(*websocket.Conn) error{
		"politely": func(conn *websocket.Conn) error { return conn.Close(websocket.StatusNormalClosure, "") },
		"abruptly": (*websocket.Conn).CloseNow,
	} {
		t.Run(name, func(t *testing.T) {
			p := newFake("p")
			p.play(hangs(text("so")))
			r := start(t, "[limits]\nmax_streams = 2", p)
			s := r.dial()
			s.send(create(`"a"`))
			s.send(create(`"waits"`))
			s.next()
			_ = leave(s.conn)
			r.running.Wait()
			wantIn(t, r.log.String(), `"status":499`)
			if got := len(p.seen()); got != 1 {
				t.Errorf("the provider got %d requests", got)
			}

			for range 2 { // both places are free again
				s := r.dial()
				s.send(create(`"a"`))
				wantIn(t, s.next(), "response.created")
			}
			r.dial().wantRefused(create(`"a"`), 429, "gateway_busy")
		})
	}
}

func TestSocketsShareTheLimitOnHistory(t *testing.T) {
	r := start(t, "[history]\nmax_total_bytes = 3000", newFake("p"))
	large := create(`"`+strings.Repeat("a", 1000)+`"`, unstored)
	first, second, third := r.dial(), r.dial(), r.dial()
	oldest, newer := first.complete(large), second.complete(large)
	third.complete(large)
	first.wantRefused(create(`"b"`, unstored, oldest), 400, "previous_response_not_found")
	second.complete(create(`"b"`, unstored, newer))
}

func TestTooManySocketsAreSentToHTTP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInMemory(t, "", newFake("p"))
		var last *socket
		for range 1024 {
			last = r.dial()
		}
		if _, got := r.tryDial(); got != http.StatusUpgradeRequired {
			t.Errorf("one too many got %d", got)
		}
		_ = last.conn.CloseNow()
		synctest.Wait()
		r.dial()
	})
}

func TestSocketTimeLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newFake("p")
		p.play(func(ctx context.Context, emit func(providers.Event) bool) error {
			time.Sleep(20 * time.Second)
			return says(text("ok"), finish)(ctx, emit)
		})
		r := startInMemory(t, "", p)
		s := r.dial()
		time.Sleep(time.Hour - 10*time.Second)
		s.complete(create(`"a"`))
		s.wantError(400, "websocket_connection_limit_reached")
		s.wantClosed(websocket.StatusNormalClosure)

		s = r.dial()
		unfinished, err := s.conn.Writer(t.Context(), websocket.MessageText)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := unfinished.Write(make([]byte, 10_000)); err != nil {
			t.Fatal(err)
		}
		s.wantError(408, "request_body_timeout")

		p.play(says(text("ok"), finish))
		r.dial().send(create(`"never read"`))
		r.running.Wait()
		wantIn(t, r.log.String(), `"status":499,"duration_ms":30000`)
	})
}
