package binary

import (
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

func TestDoctorSaysWhetherAModelCanServeACodingClient(t *testing.T) {
	t.Parallel()
	reply := func(delta string) http.HandlerFunc {
		return sim.Stream(`data: {"choices":[{"delta":{` + delta + `},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n")
	}
	text := reply(`"content":"OK"`)
	call := reply(`"tool_calls":[{"index":0,"id":"c","function":{"name":"read_file","arguments":"{}"}}]`)
	tooLong := openaisim.ErrorStatus(http.StatusBadRequest, "context_length_exceeded", "This model's maximum context length is 8192 tokens")
	for name, c := range map[string]struct {
		settings string
		reply    http.HandlerFunc
		verdict  string
		words    []string
	}{
		"calls":        {"", call, "ok", []string{"can serve a coding client", "12000 tokens"}},
		"only talks":   {"", text, "warning", []string{"did not call the tool"}},
		"small window": {"context_window = 16384", call, "warning", []string{"a window of 16384 tokens"}},
		"refuses":      {"", tooLong, "fault", []string{"cannot serve a coding client", "context_length_exceeded"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPatient(t)
			p.configure("", "api_key = 'FAKE-key'\n"+c.settings)
			p.start(t)
			p.upstream.Inject(openaisim.ChatPath, text, c.reply)
			wantCheck(t, p.examine(t, "--chat"), c.verdict+" agent sim", c.words...)
			sent := string(p.upstream.Requests(openaisim.ChatPath)[1].Body)
			wantText(t, sent, `"tools":[`, `"reasoning_effort":"medium"`, `in words."},{"role":"system"`)
			if len(sent) < 48_000 {
				t.Errorf("the request has only %d bytes", len(sent))
			}
		})
	}
}

func TestAKeyTestOnAPublicListSaysThatItProvesNothing(t *testing.T) {
	t.Parallel()
	r := newRelay(t, relayKey)
	wantCheck(t, r.examine(t), "note key relay", "proves nothing", "doctor --chat")
	wantText(t, r.output(t, "test", "relay"), "proves nothing")
}
