package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func newMock(t *testing.T) *mock {
	t.Helper()
	m, err := startMock(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.close)
	return m
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

// A gateway that edits the request or the reply stands in front of the mock.
func TestOnlyEditsThatKeepTheMeaningPass(t *testing.T) {
	type edit struct{ old, new string }
	delta := func(i string) string { return deltaOpen + "tok" + i + "_ " + deltaClose }
	cases := map[string]struct {
		request, reply edit
		mode, want     string
	}{
		"untouched":         {},
		"respelled JSON":    {request: edit{"文", `\u6587`}},
		"changed text":      {request: edit{"读取", ""}, want: "differ"},
		"changed schema":    {request: edit{`"maximum":2000,`, ""}, want: "differ"},
		"orphan result":     {request: edit{`"tool_call_id":"call_0000_1"`, `"tool_call_id":"x"`}, want: "differ"},
		"dropped tools":     {request: edit{`"tools":`, `"unused":`}, want: "differ"},
		"dropped delta":     {reply: edit{delta("8"), ""}, want: "delta 8"},
		"dropped last":      {reply: edit{delta("16"), ""}, want: "got 16 deltas"},
		"no terminal":       {reply: edit{"data: [DONE]\n\n", ""}, want: "bad ending"},
		"after terminal":    {reply: edit{"data: [DONE]\n\n", "data: [DONE]\n\n" + delta("17")}, want: "follows the terminal"},
		"wrong stop":        {reply: edit{`"stop"`, `"length"`}, want: "bad ending"},
		"stamped":           {mode: modeStamp},
		"call":              {mode: modeCall},
		"changed fragment":  {mode: modeCall, reply: edit{"tok8_", "tok9_"}, want: "got the arguments"},
		"renamed call":      {mode: modeCall, reply: edit{calledTool, "other"}, want: "the name"},
		"headless call":     {mode: modeCall, reply: edit{callChunk, ""}, want: "before their call"},
		"call ends as text": {mode: modeCall, reply: edit{`"finish_reason":"tool_calls"`, `"finish_reason":"stop"`}, want: "bad ending"},
	}
	upstream, body := newMock(t), newPayload(agentConversation(1), chat(), settings{model: mockModel, stream: true})
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			editor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				in, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(strings.NewReader(strings.Replace(string(in), tc.request.old, tc.request.new, 1)))
				out := httptest.NewRecorder()
				upstream.ServeHTTP(out, r)
				w.WriteHeader(out.Code)
				_, _ = io.WriteString(w, strings.Replace(out.Body.String(), tc.reply.old, tc.reply.new, 1))
			}))
			defer editor.Close()
			s := script{mode: modePlain, deltas: 17}
			if tc.mode != "" {
				s.mode = tc.mode
			}
			_, err := newClient(editor.URL, "", chat()).call(t.Context(), body, s)
			wantError(t, err, tc.want)
		})
	}
}

func TestOnlyTheProtocolsOwnErrorsAreExplicit(t *testing.T) {
	data := func(events ...string) http.HandlerFunc {
		return sim.Stream("data: " + strings.Join(events, "\n\ndata: ") + "\n\n")
	}
	const (
		failure   = `"error":{"type":"api_error","code":"cut","message":"It was cut."}`
		text      = `{"type":"response.output_text.delta","delta":"a"}`
		completed = `{"type":"response.completed","response":{"status":"completed","output":[{"type":"message","content":[{"text":"a"}]}]}}`
	)
	for name, tc := range map[string]struct {
		protocol protocol
		reply    http.HandlerFunc
		explicit bool
		want     string
	}{
		"envelope":          {chat(), sim.Status(http.StatusBadGateway, "{"+failure+"}"), true, "502 cut"},
		"bare status":       {chat(), sim.Status(http.StatusBadGateway, "{}"), false, "status 502"},
		"chat event":        {chat(), data("{" + failure + "}"), true, "error event cut"},
		"broken connection": {chat(), sim.Cut(roleChunk), false, "EOF"},
		"half an event":     {chat(), data(`{"choices":[`), false, "JSON"},
		"messages event":    {messages(), data(`{"type":"error",` + failure + "}"), true, "error event cut"},
		"messages cut":      {messages(), data(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`), false, "no terminal"},
		"responses event":   {responses(), data(`{"type":"response.failed","response":{` + failure + "}}"), true, "error event cut"},
		"responses whole":   {responses(), data(text, completed), false, "completed"},
		"responses differs": {responses(), data(text, text, completed), false, "differs"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(tc.reply)
			defer server.Close()
			_, err := newClient(server.URL, "", tc.protocol).ask(t.Context(), payload{}.with(script{}), true)
			if ending, explicit := describe(err); (explicit != nil) != tc.explicit || !strings.Contains(ending, tc.want) {
				t.Errorf("got %q, explicit %t; want %q, explicit %t", ending, explicit != nil, tc.want, tc.explicit)
			}
		})
	}
}

func TestASimulatedModelNoticesALostMessage(t *testing.T) {
	sent, s := smallConversation(), script{deltas: 3}
	turns := []sim.Turn{{Text: sent.messages[0].text}, {Text: strings.Replace(sent.messages[1].text, markerSlot, s.marker(), 1)}}
	if got := expecting(sent, s)(sim.Conversation{Turns: turns}).Text; got != s.text() {
		t.Errorf("the whole conversation got %q", got)
	}
	if got := expecting(sent, s)(sim.Conversation{Turns: turns[1:]}).Text; !strings.Contains(got, "differs") {
		t.Errorf("a conversation without its first message got %q", got)
	}
}

// The mock itself stands for a gateway that has no limits.
func TestAGatewayWithoutLimitsMissesTheProbes(t *testing.T) {
	m := newMock(t)
	for _, name := range []string{"deep", "mute"} {
		w, err := find(workloads(), name)
		if err != nil {
			t.Fatal(err)
		}
		how := settings{model: mockModel, stream: true}
		tr := &trial{
			client: newClient(loopbackURL(m.port), "", chat()), gateway: &instance{}, mock: m, workload: w,
			body: newPayload(w.request(), chat(), how), small: newPayload(smallConversation(), chat(), how),
		}
		tr.upstream = m.run(tr.run)
		tr.upstream.release() // the mute stream breaks off at once, with no error event
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		if err := tr.drive(ctx); err != nil || !tr.missed {
			t.Errorf("%s: got %q, missed %t, error %v; want a miss", name, tr.outcome, tr.missed, err)
		}
		cancel()
	}
}
