package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const chainConfig = `
[aliases]
main = ["a-m", "b-m", "c-m"]
single = "a-m"
"claude-opus-*" = ["a-m", "b-m"]
[providers.b]
type = "b"
[providers.c]
type = "c"
`

// chainFakes returns an account and two endpoints.
func chainFakes() (a, b, c *fake) {
	a, b, c = newFake("a"), newFake("b"), newFake("c")
	b.declared = true
	c.declared = true
	return a, b, c
}

func failure(kind providers.ErrorKind) *providers.Error {
	return &providers.Error{Kind: kind, Code: "code_" + string(kind), Message: "cause " + string(kind), Detail: "PRIVATE " + string(kind)}
}

// wantFrom checks that the reply names only this model, and what it says was passed over.
func (a answer) wantFrom(t *testing.T, model, fallback string) answer {
	t.Helper()
	a.wantOK(t)
	if named := strings.Count(a.body, `"model":"`+model+`"`); named == 0 || named != strings.Count(a.body, `"model":"`) {
		t.Errorf("want only the model %s in:\n%s", model, a.body)
	}
	if got := a.header.Get("X-Adapter-Fallback"); got != fallback {
		t.Errorf("x-adapter-fallback is %q, want %q", got, fallback)
	}
	return a
}

func TestAChainMovesOnWhenAMemberCannotServe(t *testing.T) {
	kinds := []providers.ErrorKind{
		providers.KindQuota, providers.KindRateLimit, providers.KindAuth, providers.KindForbidden,
		providers.KindNetwork, providers.KindServer, providers.KindNotFound,
	}
	for _, kind := range kinds {
		for _, path := range generationPaths {
			for _, stream := range []string{streamed, `"stream":false`} {
				a, b, c := chainFakes()
				a.play(fails(failure(kind), providers.Event{Kind: providers.Progress}))
				r := start(t, chainConfig, a, b, c)
				r.post(path, hello(path, "main", stream)).wantFrom(t, "b-m", "a-m="+string(kind))
				r.post(path, hello(path, "main", stream)).wantFrom(t, "b-m", "a-m=resting:"+string(kind))
				if len(a.seen()) != 1 || len(c.seen()) != 0 {
					t.Errorf("%s: a was asked %d times, and c %d", kind, len(a.seen()), len(c.seen()))
				}
			}
		}
	}
}

func TestAChainStaysForAClientsMistakeAndAfterContent(t *testing.T) {
	overflow := &providers.Error{Kind: providers.KindBadRequest, Code: "context_length_exceeded"}
	for code, play := range map[string]script{
		"context_length_exceeded": fails(overflow),
		"code_unsupported":        fails(failure(providers.KindUnsupported)),
		"code_conflict":           fails(failure(providers.KindConflict)),
		"code_server":             fails(failure(providers.KindServer), text("half")),
	} {
		for _, stream := range []string{streamed, `"stream":false`} {
			a, b, c := chainFakes()
			a.play(play)
			r := start(t, chainConfig, a, b, c)
			wantIn(t, r.post(chatPath, hello(chatPath, "main", stream)).body, `"code":"`+code+`"`)
			if len(b.seen()) != 0 {
				t.Errorf("%s: the next member was asked", code)
			}
			a.play(says(text("ok"), finish))
			next := r.post(chatPath, hello(chatPath, "main"))
			if code == "code_server" {
				next.wantFrom(t, "b-m", "a-m=resting:server")
			} else {
				next.wantFrom(t, "a-m", "")
			}
		}
	}
}

func TestOnlyAChainsNameFallsBack(t *testing.T) {
	a, b, c := chainFakes()
	a.play(fails(failure(providers.KindQuota)))
	r := start(t, `default_model = "main"`+chainConfig, a, b, c)
	r.post(chatPath, hello(chatPath, "claude-opus-CLIENT")).wantFrom(t, "b-m", "a-m=quota")
	for _, name := range []string{"", "claude-main", "claude-main[1m]"} {
		r.post(chatPath, hello(chatPath, name)).wantFrom(t, "b-m", "a-m=resting:quota")
	}
	for _, name := range []string{"a-m", "single"} {
		r.post(chatPath, hello(chatPath, name)).wantError(t, 429, "code_quota")
	}

	scraped := r.get("/metrics").body
	wantIn(t, scraped, `fallbacks_total{chain="claude-opus-*",model="a-m",reason="quota"} 1`, `fallbacks_total{chain="main",model="a-m",reason="resting"} 3`,
		`generations_total{provider="a",result="error"} 3`, `generations_total{provider="b",result="success"} 4`)
	wantIn(t, r.log.String(), `"level":"warn","message":"chat.request_completed"`, `"chain":"claude-opus-*","fallback":"a-m=quota","fallback_errors":"[a-m] cause quota"`)
	if shown := scraped + r.log.String(); strings.Contains(shown, "CLIENT") || strings.Contains(shown, "PRIVATE") {
		t.Errorf("a client's or an upstream's words are in:\n%s", shown)
	}
}

func TestAChainWhoseMembersAllFailListsEachCause(t *testing.T) {
	for _, path := range generationPaths {
		a, b, c := chainFakes()
		a.play(fails(failure(providers.KindAuth)))
		limited := failure(providers.KindRateLimit)
		limited.RetryAfter = 7 * time.Second
		b.play(fails(limited))
		c.list = func(context.Context) ([]providers.Model, error) { return []providers.Model{{ID: "other"}}, nil }
		r := start(t, chainConfig, a, b, c)
		for range 2 { // resting members are still the last resort
			got := r.post(path, hello(path, "main", streamed))
			got.wantError(t, 429, "code_rate_limit")
			wantIn(t, got.body, "[a-m] cause auth", "[b-m] cause rate_limit", "[c-m] there is no such model", "[a-m] PRIVATE auth")
			wantIn(t, fmt.Sprint(got.header), "[a-m=auth, b-m=rate_limit, c-m=not_found]", "Retry-After:[7]")
		}
		wantIn(t, r.get("/metrics").body, `generations_total{provider="a",result="error"} 2`, `generations_total{provider="b",result="error"} 2`, `provider_up{provider="a",realm=""} 0`)
		if strings.Contains(r.log.String(), "PRIVATE") {
			t.Errorf("an upstream's words are in:\n%s", r.log.String())
		}
		a.play(says(text("ok"), finish))
		r.post(path, hello(path, "main")).wantFrom(t, "a-m", "")
	}
}

func TestAMemberRestsAndASessionStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := chainFakes()
		r := startInMemory(t, chainConfig, a, b, c)
		ask := func(session string) answer {
			return r.post(chatPath, hello(chatPath, "main"), "X-Session-Id", session)
		}
		a.play(fails(failure(providers.KindQuota)))
		ask("one").wantFrom(t, "b-m", "a-m=quota")
		time.Sleep(61 * time.Second)
		ask("two").wantFrom(t, "b-m", "a-m=quota")
		r.gateway.Use(r.set) // as a reload does
		a.play(says(text("ok"), finish))
		time.Sleep(61 * time.Second)
		ask("three").wantFrom(t, "b-m", "a-m=resting:quota") // the second rest is twice as long

		time.Sleep(61 * time.Second)
		ask("four").wantFrom(t, "a-m", "")
		ask("one").wantFrom(t, "b-m", "a-m=session")
		time.Sleep(9 * time.Minute)
		ask("one").wantFrom(t, "b-m", "a-m=session")
		ask("two").wantFrom(t, "a-m", "") // it has paused
		afterTool := `{"model":"main","messages":[{"role":"user","content":"go"},
			{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"c1","content":"done"}]}`
		r.post(chatPath, afterTool, "X-Session-Id", "three").wantFrom(t, "b-m", "a-m=session")

		limited := failure(providers.KindRateLimit)
		limited.RetryAfter = 5 * time.Second
		b.play(fails(limited))
		ask("one").wantFrom(t, "a-m", "b-m=rate_limit")
		b.play(says(text("ok"), finish))
		a.play(fails(failure(providers.KindServer)))
		ask("five").wantFrom(t, "c-m", "a-m=server, b-m=resting:rate_limit")
		time.Sleep(6 * time.Second)
		ask("six").wantFrom(t, "b-m", "a-m=resting:server")
	})
}

func TestAConversationWithoutASessionStaysToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := chainFakes()
		r := startInMemory(t, chainConfig, a, b, c)
		a.play(fails(failure(providers.KindQuota)))
		r.post(chatPath, hello(chatPath, "main")).wantFrom(t, "b-m", "a-m=quota")
		a.play(says(text("ok"), finish))
		time.Sleep(2 * time.Minute)
		const goesOn = `{"model":"main","messages":[{"role":"user","content":"%s"},{"role":"assistant","content":"ok"},{"role":"user","content":"more"}]}`
		r.post(chatPath, fmt.Sprintf(goesOn, "hello world")).wantFrom(t, "b-m", "a-m=session")
		r.post(chatPath, fmt.Sprintf(goesOn, "another")).wantFrom(t, "a-m", "")
	})
}

func TestAChainMovesOnInAStreamThatHasStarted(t *testing.T) {
	for path, naming := range map[string]string{chatPath: `"finish_reason":"stop"`, responsesPath: `"type":"response.completed"`, messagesPath: `"type":"message_start"`} {
		synctest.Test(t, func(t *testing.T) {
			a, b, c := chainFakes()
			a.description.Timeouts.FirstEvent.After = time.Minute
			a.play(hangs())
			r := startInMemory(t, chainConfig, a, b, c)
			began := time.Now()
			resp := r.open(http.MethodPost, path, strings.NewReader(hello(path, "main", streamed)))
			defer resp.Body.Close()
			if waited := time.Since(began); waited != 15*time.Second {
				t.Errorf("%s: the status came after %v", path, waited)
			}
			body, err := io.ReadAll(resp.Body)
			if err != nil {
				t.Fatal(err)
			}
			var events []string
			for line := range strings.Lines(string(body)) {
				if strings.Contains(line, naming) {
					events = append(events, line)
				}
			}
			if len(events) != 1 || !strings.Contains(events[0], `"model":"b-m"`) {
				t.Errorf("%s: want one %s that names b-m in:\n%s", path, naming, body)
			}
			if got := resp.Trailer.Values("X-Adapter-Fallback"); len(got) != 1 || got[0] != "a-m=timeout" {
				t.Errorf("%s: the trailer is %q", path, got)
			}
			r.running.Wait()
			wantIn(t, r.get("/metrics").body, `stream_timeouts_total{kind="first_event",provider="a"} 1`)

			b.play(fails(failure(providers.KindQuota)))
			c.play(fails(failure(providers.KindAuth)))
			time.Sleep(time.Hour)
			wantIn(t, r.post(path, hello(path, "main", streamed)).wantOK(t).body, "[a-m] the request timed out", "[b-m] cause quota", "[c-m] cause auth")
		})
	}
}

func TestAClientThatHangsUpEndsTheChain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := chainFakes()
		a.play(hangs())
		r := startInMemory(t, chainConfig, a, b, c)
		_ = r.open(http.MethodPost, chatPath, strings.NewReader(hello(chatPath, "main", streamed))).Body.Close()
		r.running.Wait()
		a.play(says(text("ok"), finish))
		r.post(chatPath, hello(chatPath, "main")).wantFrom(t, "a-m", "")
		if len(b.seen()) != 0 {
			t.Error("the next member was asked")
		}
	})
}

func TestHistoryGoesOnAcrossMembersWithoutTheOthersSignature(t *testing.T) {
	a, b, c := chainFakes()
	a.play(says(providers.Event{Kind: providers.Reasoning, Text: "hm"}, providers.Event{Kind: providers.Signature, Text: "SIGNED"}, text("from a"), finish))
	r := start(t, chainConfig, a, b, c)
	first := r.post(responsesPath, hello(responsesPath, "main")).wantFrom(t, "a-m", "")
	a.play(fails(failure(providers.KindQuota)))
	r.post(responsesPath, hello(responsesPath, "main", fmt.Sprintf(`"previous_response_id":%q`, at(t, first.body, "id")))).wantFrom(t, "b-m", "a-m=quota")

	wantIn(t, fmt.Sprint(a.last().Messages), "SIGNED")
	sent := fmt.Sprint(b.last().Messages)
	if !strings.Contains(sent, "from a") || strings.Contains(sent, "SIGNED") {
		t.Errorf("b was sent %s", sent)
	}
}

func TestAChainReachesNoSecondAccountThroughAnOverlappingName(t *testing.T) {
	a, shadow := newFake("a"), newFake("a-x")
	shadow.declared = true
	a.list = func(context.Context) ([]providers.Model, error) {
		return []providers.Model{{ID: "m"}, {ID: "x-other"}}, nil
	}
	a.play(fails(failure(providers.KindQuota)))
	r := start(t, "[aliases]\nmain = ['a-m', 'a-x-other']\n[providers.a-x]\ntype = 'a-x'", a, shadow)
	r.post(chatPath, hello(chatPath, "main")).wantError(t, 429, "code_quota")
	if len(a.seen()) != 1 {
		t.Errorf("the account was asked %d times", len(a.seen()))
	}
}

func TestAChainIsListedWithWhatAllItsMembersCanDo(t *testing.T) {
	a, b, c := chainFakes()
	offers := func(f *fake, model providers.Model) {
		model.ID = "m"
		f.list = func(context.Context) ([]providers.Model, error) { return []providers.Model{model}, nil }
	}
	offers(a, providers.Model{ContextWindow: 200_000, MaxOutputTokens: 4000, Images: true, Cost: providers.Cost{Multiplier: new(0.0)}})
	offers(b, providers.Model{MaxInputTokens: 64_000, MaxOutputTokens: 8000, Images: true})
	offers(c, providers.Model{})
	r := start(t, chainConfig, a, b, c)

	for _, entry := range []any{at(t, r.get("/v1/models").body, "data", 3), at(t, r.get("/v1/models/main").body)} {
		wantIn(t, fmt.Sprint(entry), "id:main", "chain:[a-m b-m c-m]", "context_window_tokens:64000", "max_tokens:4000", "input_modalities:[text]", "label:unknown")
	}
	if extra := at(t, r.get("/v1/models").body, "data", 4); extra != nil {
		t.Errorf("a pattern or a plain alias is listed: %v", extra)
	}
	wantIn(t, r.get("/v1/models/claude-opus-9").body, `"input_modalities":["text","image"]`)
	wantIn(t, r.get("/v1/models", "User-Agent", "claude-code").body, `"id":"claude-main"`)
	wantIn(t, r.get("/v1/models", "User-Agent", "codex").body, `"slug":"main"`)
}

func TestAMemberThatKeepsToolTurnsTakesOverAnothersCall(t *testing.T) {
	const afterTool = `{"model":"main","messages":[{"role":"user","content":"go"},
		{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"c1","content":"done"}]}`
	a, b, c := chainFakes()
	a.play(fails(failure(providers.KindQuota)))
	b.play(func(ctx context.Context, emit func(providers.Event) bool) error {
		messages := b.last().Messages
		if messages[len(messages)-1].Parts[0].Kind == providers.ResultPart {
			return &providers.Error{Kind: providers.KindConflict, Code: "previous_response_unavailable"}
		}
		return says(text("ok"), finish)(ctx, emit)
	})
	r := start(t, chainConfig, a, b, c)
	r.post(chatPath, afterTool).wantFrom(t, "b-m", "a-m=quota")
	// Now the call is its own, so a lost turn is reported as it is without a chain.
	r.post(chatPath, afterTool).wantError(t, 409, "previous_response_unavailable")
}

func TestASocketsConversationGoesOnAcrossMembers(t *testing.T) {
	a, b, c := chainFakes()
	a.play(says(text("from a"), finish))
	socket := start(t, chainConfig, a, b, c).dial()
	const message = `{"type":"response.create","model":"main","store":false,"input":"hello"%s}`
	socket.send(fmt.Sprintf(message, ""))
	first := at(t, socket.end(), "response", "id")
	a.play(fails(failure(providers.KindQuota)))
	socket.send(fmt.Sprintf(message, fmt.Sprintf(`,"previous_response_id":%q`, first)))
	wantIn(t, socket.end(), `"type":"response.completed"`, `"model":"b-m"`)
	wantIn(t, fmt.Sprint(b.last().Messages), "from a")
}
