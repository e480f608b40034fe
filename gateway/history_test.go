package gateway_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func (r *rig) follow(previous, input string, fields ...string) answer {
	r.t.Helper()
	return r.post(responsesPath, hello(responsesPath, "p-m", append(fields, fmt.Sprintf(`"previous_response_id":%q,"input":%q`, previous, input))...))
}

func (a answer) id(t *testing.T) string {
	t.Helper()
	return at(t, a.wantOK(t).body, "id").(string)
}

func transcript(req *providers.Request) string {
	var lines []string
	for _, message := range req.Messages {
		for _, part := range message.Parts {
			lines = append(lines, string(message.Role)+":"+part.Name+part.Text)
		}
	}
	return strings.Join(lines, " ")
}

func TestHistoryReplaysOneBranchWithTheNewestInstructions(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	first := r.follow("", "one", `"instructions":"old"`).id(t)
	r.follow(first, "other branch").id(t)
	r.follow(r.follow(first, "two").id(t), "three", `"instructions":"new"`).id(t)
	if got, want := transcript(p.last()), "system:new user:one assistant:ok user:two assistant:ok user:three"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, req := range p.seen() {
		if req.Session != first {
			t.Errorf("session = %q, want the chain's first response", req.Session)
		}
	}
}

func TestHistoryRefusesRatherThanShortens(t *testing.T) {
	const code = "previous_response_unavailable"
	p := newFake("p")
	r := start(t, "[history]\nmax_replay_responses = 2", p, newFake("q"))
	r.follow("resp_unknown", "x").wantError(t, 409, code)
	r.follow(r.follow("", "x", `"store":false`).id(t), "y").wantError(t, 409, code)
	r.follow(r.follow("", "x", `"metadata":{"session_id":"a"}`).id(t), "y", `"metadata":{"session_id":"b"}`).wantError(t, 409, code)
	r.follow(r.follow("", "x").id(t), "y", `"model":"q-m"`).wantError(t, 400, "previous_response_provider_mismatch")
	r.follow(r.follow(r.follow(r.follow("", "1").id(t), "2").id(t), "3").id(t), "4").wantError(t, 409, code)

	p.play(fails(errors.New("cut"), text("half")))
	_, rest, _ := strings.Cut(r.follow("", "x", streamed).body, `"id":"`)
	r.follow(rest[:len("resp_")+32], "y").wantError(t, 409, code)
}

func TestALongChainOutlivesTheCapOnItsSession(t *testing.T) {
	p := newFake("p")
	r := start(t, "[history]\nmax_records_per_session = 2", p)
	first := r.follow("", "0").id(t)
	last := first
	for range 9 {
		last = r.follow(last, "more").id(t)
	}
	if got := len(p.last().Messages); got != 19 {
		t.Errorf("replayed %d messages, want 19", got)
	}
	r.follow(first, "x").wantError(t, 409, "previous_response_unavailable")
}

func TestHistoryEvictsTheLeastRecentlyUsed(t *testing.T) {
	big := strings.Repeat("x", 40_000)
	for _, limit := range []string{"max_sessions = 2", "max_total_bytes = 100_000"} {
		r := start(t, "[history]\n"+limit, newFake("p"))
		for range 3 { // so that bytes which were not given back would show
			used, unused := r.follow("", big).id(t), r.follow("", big).id(t)
			r.follow(used, "again").id(t)
			r.follow("", big).id(t)
			r.follow(unused, "x").wantError(t, 409, "previous_response_unavailable")
			r.follow(used, "x").wantOK(t)
		}
	}
}

func TestHistoryExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInMemory(t, "[history]\nttl = '1h'", newFake("p"))
		id := r.follow("", "x").id(t)
		time.Sleep(59 * time.Minute)
		r.follow(id, "y").wantOK(t)
		time.Sleep(61 * time.Minute)
		r.follow(id, "y").wantError(t, 409, "previous_response_unavailable")
	})
}

func TestItemReferencesAndStoredCallsAreReplayedUnchanged(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	p.play(says(text("looking"), providers.Event{Kind: providers.Call, CallID: "c1", Name: "a.b"}, finish))
	first := r.follow("", "x").wantOK(t).body
	p.play(says(text("ok"), finish))
	result := `{"type":"function_call_output","call_id":"c1","output":"done"}`

	r.post(responsesPath, fmt.Sprintf(`{"model":"p-m","input":[{"type":"item_reference","id":%q},{"id":%q},%s]}`,
		at(t, first, "output", 0, "id"), at(t, first, "output", 1, "id"), result)).wantOK(t)
	byReference := transcript(p.last())
	wantIn(t, byReference, "assistant:looking assistant:a_b_")
	for range 2 { // adapting a request must not alter what is stored
		r.post(responsesPath, fmt.Sprintf(`{"model":"p-m","previous_response_id":%q,"input":[%s]}`, at(t, first, "id"), result)).wantOK(t)
		wantIn(t, transcript(p.last()), byReference)
	}
	r.post(responsesPath, `{"model":"p-m","input":[{"type":"item_reference","id":"msg_gone"}]}`).wantError(t, 409, "previous_response_unavailable")
}

// refer sends a turn whose input names these items.
func (r *rig) refer(items []string, fields ...string) answer {
	r.t.Helper()
	var input string
	for _, id := range items {
		input += fmt.Sprintf(`{"type":"item_reference","id":%q},`, id)
	}
	input = `"input":[` + input + `{"role":"user","content":"next"}]`
	return r.post(responsesPath, hello(responsesPath, "p-m", append(fields, input)...))
}

func (a answer) itemID(t *testing.T) string {
	t.Helper()
	return at(t, a.wantOK(t).body, "output", 0, "id").(string)
}

const inSession = `"metadata":{"session_id":"s"}`

func TestWhatIsUsedOnEveryTurnIsKept(t *testing.T) {
	for name, session := range map[string][]string{"one session": {inSession}, "no session": nil} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "", newFake("p"))
			first := r.refer(nil, session...)
			unused := r.refer(nil, session...).itemID(t)
			for range 205 { // past both default limits of 200
				r.refer([]string{first.itemID(t)}, session...).wantOK(t)
			}
			r.follow(first.id(t), "x", session...).wantOK(t)
			r.refer([]string{unused}, session...).wantError(t, 409, "previous_response_unavailable")
		})
	}
	t.Run("a response that is followed", func(t *testing.T) {
		r := start(t, "[history]\nmax_records_per_session = 2", newFake("p"))
		first := r.follow("", "x").id(t)
		for range 5 {
			r.follow(first, "branch").wantOK(t)
		}
	})
}

func TestAClientThatRefersToEveryItemOutlivesTheLimitOnRecords(t *testing.T) {
	for _, session := range [][]string{{inSession}, nil} {
		r := start(t, "[history]\nmax_records_per_session = 2\nmax_sessions = 2", newFake("p"))
		var items []string
		for range 8 {
			items = append(items, r.refer(items, session...).itemID(t))
		}
		for range 2 { // these evict the records that hold the items
			r.refer(nil, session...).wantOK(t)
		}
		for _, id := range items {
			r.refer([]string{id}, session...).wantError(t, 409, "previous_response_unavailable")
		}
	}
}

func TestAnItemExpiresUnlessItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInMemory(t, "[history]\nttl = '1h'", newFake("p"))
		items := []string{r.refer(nil).itemID(t)}
		for range 3 {
			time.Sleep(59 * time.Minute)
			r.refer(nil).wantOK(t) // saving evicts what has expired
			r.refer(items, `"store":false`).wantOK(t)
		}
		time.Sleep(61 * time.Minute)
		r.refer(items).wantError(t, 409, "previous_response_unavailable")
	})
}

func TestEvictingACallKeepsANewerOneWithItsID(t *testing.T) {
	p := newFake("p")
	r := start(t, "[history]\nmax_sessions = 1", p)
	p.play(says(providers.Event{Kind: providers.Call, CallID: "c1", Name: "f"}, finish))
	r.refer(nil).wantOK(t)
	r.refer([]string{r.refer(nil).itemID(t)}).wantOK(t)
}

func TestSessionComesFromTheBodyThenTheClientsHeaders(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	for want, c := range map[string]struct {
		field   string
		headers []string
	}{
		"body":   {`"metadata":{"session_id":"body"}`, []string{"X-Session-Id", "header"}},
		"header": {`"previous_response_id":"p"`, []string{"X-Session-Id", "header", "Thread-Id", "t"}},
		"s/a":    {`"seed":1`, []string{"X-Claude-Code-Session-Id", "s", "X-Claude-Code-Agent-Id", "a"}},
		"thread": {`"seed":1`, []string{"Session-Id", "shared", "Thread-Id", "thread"}},
		"p":      {`"previous_response_id":"p"`, nil},
		"":       {`"seed":1`, nil},
	} {
		if r.post(chatPath, hello(chatPath, "p-m", c.field), c.headers...).wantOK(t); p.last().Session != want {
			t.Errorf("session = %q, want %q", p.last().Session, want)
		}
	}
}
