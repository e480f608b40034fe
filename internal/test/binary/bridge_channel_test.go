package binary

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
)

func TestBridgeReconnectsItsChannel(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		turn.Await(turn.Call(weatherCall))
		w.doubao.DropChannels()
		quoteResult(turn, turn.Call(weatherCall))
	})
	c := w.agent("s")
	c.finish(w.wantCall(c.answer(c.call().ID, "The first secret.")))
	if opened := w.doubao.Requests(doubaosim.ChannelPath); len(opened) != 2 || opened[1].Header.Get("Last-Event-ID") == "" {
		t.Errorf("the channel was opened %d times, last with %v", len(opened), opened[len(opened)-1].Header)
	}
}

// Nothing is known to make a call's id unique beyond its sandbox.
func TestBridgeTellsApartCallsWithOneID(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	clients := []bridgeClient{w.agent("a"), w.agent("b"), w.agent("c")}
	var calls []sim.Call
	for i := range clients {
		w.doubao.Direct(func(turn *doubaosim.Turn) {
			result, _ := turn.Await(turn.Call(sim.Call{ID: "call-1", Name: weatherCall.Name, Arguments: "{}"}))
			turn.Say(clients[i].session + " got " + result.Text)
		})
		calls = append(calls, clients[i].call())
	}
	for _, i := range []int{1, 0, 2} {
		c := clients[i]
		w.wantAnswer(c.answer(calls[i].ID, "secret "+c.session), c.session+" got secret "+c.session)
	}
}

func TestBridgeGivesUpOnAChannelThatStaysBroken(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		w.doubao.Inject(doubaosim.ChannelPath, slices.Repeat([]http.HandlerFunc{sim.Status(500, "{}")}, 5)...)
		w.doubao.DropChannels()
		<-turn.Done()
	})
	c := w.agent("s")
	if r := c.ask(weatherQuestion); r.status != http.StatusBadGateway {
		t.Errorf("HTTP %d: %s", r.status, r.raw)
	}
	w.wantRequests(doubaosim.ChannelPath, 3) // the break itself is the first failure
	w.wantRequests(doubaosim.CompletionPath, 1)
}

func TestBridgeSendsNoCompletionWithoutItsParts(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t, "X_ADAPTER_DOUBAO_TOOL_ROUTE=bridge")
	wantFailure := func(status int, code string) {
		t.Helper()
		c := w.agent("s")
		w.wantError(c.ask(weatherQuestion), status, code)
	}
	w.doubao.Inject(doubaosim.ChannelPath, sim.Status(401, "{}"), sim.Status(429, "{}"), doubaosim.ErrorReply(doubaosim.CodeLoginExpired, "expired"))
	wantFailure(http.StatusUnauthorized, "invalid_doubao_credentials")
	wantFailure(http.StatusTooManyRequests, "upstream_rate_limited")
	wantFailure(http.StatusUnauthorized, "invalid_doubao_credentials")

	disabled, notPersonal := doubaosim.Bridge(), doubaosim.Bridge()
	disabled.ID, disabled.Enabled, notPersonal.SkillType = "40000000000000002", false, 2
	w.doubao.SetConnectors(notPersonal)
	wantFailure(http.StatusConflict, "missing_doubao_bridge")
	w.doubao.SetConnectors(disabled)
	wantFailure(http.StatusConflict, "doubao_bridge_disabled")

	w.doubao.SetConnectors(disabled, doubaosim.Bridge())
	account := w.doubao.Account()
	w.signIn(doubaosim.Account{Cookie: account.Cookie}) // no device id
	wantFailure(http.StatusUnauthorized, "invalid_doubao_credentials")
	w.wantRequests(doubaosim.ChannelPath, 3)
	w.wantRequests(doubaosim.CompletionPath, 0)
	w.wantRequests(doubaosim.CreateConnectorPath, 0)

	w.signIn(account)
	c := w.agent("s")
	c.finish(c.call())
}

func TestBridgeTriesAnUploadTwiceUnlessRefused(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.agent("")
	w.doubao.Inject(doubaosim.ResultPath, sim.Status(500, "{}"))
	c.finish(c.call())
	w.wantRequests(doubaosim.ResultPath, 2)

	c = w.agent("")
	w.doubao.Inject(doubaosim.ResultPath, sim.Status(500, "{}"), sim.Status(500, "{}"))
	w.wantError(c.answer(c.call().ID, weatherResult), http.StatusBadGateway, "upstream_http_error")
	w.wantRequests(doubaosim.ResultPath, 4)

	c = w.agent("")
	w.doubao.Inject(doubaosim.ResultPath, sim.Status(429, "{}"))
	w.wantError(c.answer(c.call().ID, weatherResult), http.StatusTooManyRequests, "upstream_rate_limited")
	w.wantRequests(doubaosim.ResultPath, 5)
}

func TestBridgeKeepsCommandsInsideTheWorkspace(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	outside := filepath.Dir(w.write(t, "outside/kept", "kept"))
	write := func(path, mode, content string) doubaosim.Operation {
		return doubaosim.Operation{Type: "write_file", Path: path, Mode: mode, Content: content, Sequence: 1}
	}
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		root := turn.Workspace
		if !strings.HasPrefix(root, w.Dir+"/") {
			t.Errorf("the workspace is %s", root)
			return
		}
		relative, _ := filepath.Rel(root, outside)
		if err := os.Symlink(outside, filepath.Join(root, "link")); err != nil {
			t.Error(err)
		}
		for name, p := range map[string]*doubaosim.Pending{
			"a relative path":  turn.Apply(root, write(relative+"/kept", "replace", "secret")),
			"an absolute path": turn.Apply(root, write(outside+"/new", "replace", "secret")),
			"a link":           turn.Apply(root, write("link/kept", "append", "secret")),
			"a directory":      turn.Apply(root, doubaosim.Operation{Type: "ensure_dir", Path: "link/dir"}),
			"a like name":      turn.Apply(root, write(root+"-other", "replace", "secret")),
			"another root":     turn.Apply(outside, write("new", "replace", "secret")),
			"too many steps":   turn.Apply(root, slices.Repeat([]doubaosim.Operation{{Type: "ensure_dir", Path: "d"}}, 257)...),
			"another command":  turn.Command("local.unknown", `{"text":"secret"}`),
		} {
			if result, ok := turn.Await(p); !ok || !result.IsError {
				t.Errorf("%s was answered with %+v", name, result)
			}
		}
		good := turn.Apply(root, doubaosim.Operation{Type: "ensure_dir", Path: "notes"}, write("notes/a", "replace", "one"),
			write(root+"/notes/a", "append", " two"), write("notes/a", "keep", "three"), doubaosim.Operation{Type: "ensure_file", Path: "notes/a"})
		if result, ok := turn.Await(good); !ok || result.IsError {
			t.Errorf("a good command was answered with %+v", result)
		}
		turn.Say("Done.")
	})
	c := w.agent("s")
	w.wantAnswer(c.ask(weatherQuestion), "Done.")

	root := w.latest().Workspace
	if got, err := os.ReadFile(filepath.Join(root, "notes/a")); string(got) != "one two" {
		t.Errorf("the note holds %q: %v", got, err)
	}
	if info, err := os.Stat(root); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the workspace: %v, %v", info, err)
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 || w.read(t, "outside/kept") != "kept" {
		t.Errorf("the directory outside was changed: %v", entries)
	}
}
