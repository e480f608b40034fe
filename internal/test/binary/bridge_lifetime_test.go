package binary

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
)

// signIn does what a login does, to the service and to the home.
func (w *bridgeFixture) signIn(account doubaosim.Account) {
	w.doubao.SetAccount(account)
	w.write(w.t, doubaosim.ConfigFile, account.Config())
}

func TestBridgeUsesANewLoginAtOnce(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	path := filepath.Join(w.Dir, doubaosim.ConfigFile)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	c := w.chatter("")
	r := c.ask(weatherQuestion)
	w.wantError(r, http.StatusUnauthorized, "missing_doubao_credentials")
	wantText(t, r.raw, "doubao login")

	for _, account := range []doubaosim.Account{
		doubaosim.DefaultAccount(),
		{Cookie: "sessionid=FAKE-SESSION-2", Query: map[string]string{"tea_uuid": "7000000000000000003", "aid": "1"}},
	} {
		w.signIn(account)
		c = w.agent("")
		c.finish(c.call())
	}

	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	if r := c.ask(weatherQuestion); r.code != "insecure_doubao_config_permissions" {
		t.Errorf("HTTP %d: %s", r.status, r.raw)
	}
}

func TestBridgeTakesTheCookieVariableOverTheFile(t *testing.T) {
	t.Parallel()
	account := doubaosim.Account{Cookie: "sessionid=FAKE-SESSION-2", Query: map[string]string{"web_id": "7000000000000000003"}, UserAgent: "Other/1"}
	w := newBridgeFixture(t, account.Env("")...) // the fixture sets the base URL after these
	w.doubao.SetAccount(account)
	c := w.agent("")
	c.finish(c.call())
}

func TestBridgeKeepsTurnsAndConversationsThroughAReload(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.agent("s")
	call := c.call()
	w.write(t, tomlFile, "[aliases]\nshort = 'doubao-work-auto'\n[providers.doubao]\nidle_timeout = '170s'\n")
	wantText(t, w.ok(t, "reload"), `"reloaded": true`)
	c.model = "short"
	c.finish(call)
	w.wantRequests(doubaosim.CompletionPath, 1)

	first := w.latest()
	c.tools = nil
	w.wantContinued(c.say("A secret."), first, "A secret.")
}

func TestBridgeSessionGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.agent("s")
	call := c.call()
	w.shutDown()
	until(t, "the parked turn's streams are closed", func() bool { return w.doubao.OpenStreams() == 0 })
	w.serve()

	w.wantError(c.answer(call.ID, weatherResult), http.StatusConflict, "previous_response_unavailable")
	w.wantRequests(doubaosim.CompletionPath, 1)
	next := w.wantCall(c.ask("A secret: go on."))
	w.wantFresh(w.latest(), c.system, weatherQuestion,
		`[tool_use id="`+call.ID+`" name="get-Weather"] `+weatherArguments,
		"工具结果:\n[tool_result id=\""+call.ID+"\"]\n"+weatherResult, "用户消息:\nA secret: go on.")
	c.finish(next)
}

func TestBridgeClosesItsStreamsWhenTheClientHangsUp(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	for _, when := range []string{"without tools", "before a call", "after a result"} {
		w.doubao.Direct(func(turn *doubaosim.Turn) {
			if when == "after a result" {
				turn.Await(turn.Call(weatherCall))
			}
			turn.Say("Sent before the reply ends.")
			<-turn.Done()
		})
		c := w.agent(when)
		if when == "without tools" {
			c.tools = nil
		}
		if when == "after a result" {
			c.addResult(c.call().ID, weatherResult)
		} else {
			c.addText("user", weatherQuestion)
		}
		c.stream = true
		ctx, hangUp := context.WithTimeout(t.Context(), patience)
		resp, err := c.open(ctx) // the status comes with the first text
		hangUp()
		if err != nil || resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", when, resp, err)
		}
		w.awaitIdle()

		c.stream, c.tools = false, nil
		c.say("A secret: go on.")
	}
}
