package binary

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// untilNoticed is until for a change that must cause an event. It gives up before
// the gateway's check of each minute could find the change.
func untilNoticed(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 2); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// configProblem waits until status gives a reason that holds this text.
func (h *home) configProblem(t *testing.T, text string) {
	t.Helper()
	untilNoticed(t, "status says "+text, func() bool {
		problem := h.status(t).Daemon.Config.Error
		return problem != nil && strings.Contains(problem.Message, text)
	})
}

func TestAnAccidentNeverDropsTheToken(t *testing.T) {
	t.Parallel()
	slow, _ := pausingEndpoint(t)
	guarded := slow + "[server]\nclient_token = 'secret'\n"
	for name, c := range map[string]struct{ text, reason string }{
		"echo":           {"\n", "missing or blank"},
		"emptied":        {"", "missing or blank"},
		"only a BOM":     {"\ufeff\r\n", "missing or blank"},
		"only a comment": {"# settings\n", "no longer has server.client_token"},
		"cut short":      {slow, "no longer has server.client_token"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := daemonHome(t)
			h.write(t, tomlFile, guarded)
			url := h.start(t).URL + "/v1/providers"
			h.write(t, tomlFile, c.text)
			h.configProblem(t, c.reason)
			wantText(t, getText(url), "401 Unauthorized")
			h.ok(t, "reload")
			wantText(t, getText(url), "200 OK")

			h.write(t, tomlFile, guarded)
			untilNoticed(t, "the token is back", func() bool { return strings.HasPrefix(getText(url), "401") })
			h.write(t, tomlFile, slow+"[server]\nclient_token = ''\n")
			untilNoticed(t, "an empty token applies", func() bool { return strings.HasPrefix(getText(url), "200") })
		})
	}
}

func TestTheTokenOfAFileThatNeverLoadedIsNotDroppedEither(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	h.write(t, tomlFile, "oops\n[server]\nclient_token = 'secret'\n")
	cmd := h.Command(t.Context(), h.Binary, "serve")
	succeed(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	until(t, "it runs", func() bool { return h.status(t).Daemon != nil })
	h.write(t, tomlFile, "\n")
	h.configProblem(t, "no longer has server.client_token")
	wantText(t, getText(h.status(t).Daemon.URL+"/v1/providers"), "503 Service")
}

func TestADanglingLinkIsAnErrorAndABlankFileAWarning(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	path := h.write(t, tomlFile, "\n")
	_, stderr, _ := h.cli(t, "start")
	wantText(t, stderr, "warning:", "is blank")
	wantText(t, h.ok(t, "logs"), "is blank")
	h.ok(t, "stop")

	succeed(t, os.Remove(path))
	succeed(t, os.Symlink("gone.toml", path))
	wantText(t, h.fails(t, "invalid_config", "start"), "is a link to gone.toml")
	h.fails(t, "invalid_config", "config", "check")
}

func TestAKeyFileIsFollowedHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	var sent atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			sent.Store(r.Header.Get("Authorization"))
		}
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"hello\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(server.Close)
	toml := "[providers.slow]\ntype = 'openai'\nmodels = ['m']\nbase_url = '" + server.URL + "'\n"
	h.write(t, tomlFile, toml+"api_key = 'sk-inline'\n")
	running := h.start(t)
	uses := func(key string) {
		t.Helper()
		untilNoticed(t, "the upstream gets "+key, func() bool {
			beginStream(t, running.URL+"/v1/chat/completions")()
			return sent.Load() == "Bearer "+key
		})
	}
	at := func(name string) string { return filepath.Join(h.Dir, name) }
	link := func(target, name string) {
		succeed(t, os.Symlink(target, at("new-link")))
		succeed(t, os.Rename(at("new-link"), at(name)))
	}

	h.write(t, tomlFile, toml+"api_key_file = '~/keys/deep/key'\n")
	h.configProblem(t, "api_key_file")
	uses("sk-inline")
	h.write(t, "keys/deep/key", "sk-created")
	uses("sk-created")
	h.write(t, "keys/deep/key", "sk-rewritten")
	uses("sk-rewritten")
	succeed(t, os.Rename(h.write(t, "temporary", "sk-renamed"), at("keys/deep/key")))
	uses("sk-renamed")

	succeed(t, os.RemoveAll(at("keys")))
	h.configProblem(t, "api_key_file")
	h.write(t, "keys/deep/key", "sk-remade")
	uses("sk-remade")

	link(h.write(t, "a/deep/key", "sk-linked"), "keys/deep/key")
	uses("sk-linked")
	h.write(t, "a/deep/key", "sk-behind-the-link")
	uses("sk-behind-the-link")
	h.write(t, "b/deep/key", "sk-retargeted")
	link("../../b/deep/key", "keys/deep/key")
	uses("sk-retargeted")

	succeed(t, os.RemoveAll(at("keys")))
	link("a", "keys")
	uses("sk-behind-the-link")
	link("b", "keys")
	uses("sk-retargeted")
	h.write(t, "b/deep/key", "sk-in-a-linked-directory")
	uses("sk-in-a-linked-directory")
}

func TestAConfigFileThatIsCreatedLaterOrLinkedApplies(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	running := h.start(t)
	slow, _ := pausingEndpoint(t)
	succeed(t, os.Symlink(h.write(t, "dotfiles/x.toml", slow), filepath.Join(h.Dir, tomlFile)))
	untilNoticed(t, "the new file applies", func() bool { return strings.HasPrefix(getText(running.URL+"/v1/models/slow-m"), "200") })
	h.write(t, "dotfiles/x.toml", slow+"[network]\nca_file = '~/ca.pem'\n")
	h.configProblem(t, "ca_file")
	succeed(t, os.Remove(filepath.Join(h.Dir, "dotfiles/x.toml")))
	h.configProblem(t, "is a link to")
}
