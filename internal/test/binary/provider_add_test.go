package binary

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/xadapter/x-adapter/internal/cli/declare"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
)

const (
	addedKey   = "sk-FAKE-added-key"
	editedFile = ".x-adapter/config.toml"
)

// addable starts an endpoint that wants addedKey. args add it under the ID "mine".
func addable(t *testing.T) (endpoint *openaisim.Server, args []string) {
	t.Helper()
	endpoint = openaisim.New(sim.Say("hello"), addedKey)
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	return endpoint, []string{"openai-compatible", "--name", "mine", "--base-url", server.URL + "/v1"}
}

// tryAdd runs `provider add` with input on stdin. It may be called from any goroutine.
func (h *home) tryAdd(input string, args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out, errOut strings.Builder
	cmd := h.Command(ctx, h.Binary, append([]string{"provider", "add"}, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func (h *home) add(t *testing.T, input string, args ...string) declare.Added {
	t.Helper()
	stdout, stderr, err := h.tryAdd(input, args...)
	if err != nil || strings.Contains(stdout+stderr, "FAKE") {
		t.Fatalf("provider add %q: %v\n%s%s", args, err, stdout, stderr)
	}
	return parse[declare.Added](t, stdout)
}

// everything returns the mode and content of all that is in the home.
func (h *home) everything(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	mustWork(t, filepath.Walk(h.Dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path) // a directory has none
		files[path] = fmt.Sprintf("%v %q", info.Mode(), content)
		return nil
	}))
	return files
}

func (h *home) wantEverything(t *testing.T, want map[string]string) {
	t.Helper()
	if got := h.everything(t); !maps.Equal(got, want) {
		t.Errorf("the home holds\n%v\nwant\n%v", got, want)
	}
}

func TestAnAddedProviderIsServedAtOnceAndItsKeyIsPrivate(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	gateway := h.start(t)
	_, args := addable(t)

	added := h.add(t, "\uFEFF "+addedKey+"\r\n", args...)
	wantText(t, getText(gateway.URL+"/v1/models"), "mine-sim-model")
	if !slices.Equal(added.Models, []string{"mine-sim-model"}) || !added.Tested || added.Notes != nil {
		t.Errorf("the result is %+v", added)
	}
	for path, file := range h.everything(t) {
		if path == added.KeyFile && file != fmt.Sprintf("-rw------- %q", addedKey+"\n") {
			t.Errorf("the key file is %s", file)
		}
		if path != added.KeyFile && strings.Contains(file, addedKey) {
			t.Errorf("%s holds the key", path)
		}
	}
	wantText(t, h.read(t, editedFile), `api_key_file = "~/.x-adapter/keys/mine.`)

	h.ok(t, "connect", "codex", "--model", "mine-sim-model")
	wantText(t, h.ok(t, "provider", "remove", "Mine"), added.KeyFile, "codex still asks for mine-sim-model")
	if providers := getText(gateway.URL + "/v1/providers"); !strings.Contains(providers, "trae") || strings.Contains(providers, "mine") {
		t.Errorf("the gateway lists %s", providers)
	}
	if _, err := os.Stat(added.KeyFile); !os.IsNotExist(err) {
		t.Errorf("the key file is left: %v", err)
	}
}

func TestAddAndRemoveKeepEveryByteOfTheFile(t *testing.T) {
	t.Parallel()
	const usual = "# Mine 备注\n[server]\nport = 10200 # here\n\n[providers.a]\ntype = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\n# the end\n"
	crlf := strings.ReplaceAll(usual, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	mustWork(t, err)
	for name, content := range map[string]string{
		"usual": usual, "empty": "", "only a BOM": "\uFEFF", "BOM and CRLF": "\uFEFF" + crlf, "UTF-16": utf16,
		"no final newline": strings.TrimSpace(crlf), "another case": strings.Replace(usual, "providers", "Providers", 1),
		"dotted keys": "providers.a.type = 'openai'\nproviders.a.base_url = 'http://127.0.0.1:1/v1'\n",
		"inline":      "[providers]\na = { type = 'openai', base_url = 'http://127.0.0.1:1/v1' }\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			_, args := addable(t)
			mustWork(t, os.Chmod(h.write(t, "dotfiles/x.toml", content), 0o640))
			mustWork(t, os.Mkdir(filepath.Join(h.Dir, ".x-adapter"), 0o700))
			mustWork(t, os.Symlink("../dotfiles/x.toml", filepath.Join(h.Dir, editedFile)))
			before := h.everything(t)

			h.add(t, addedKey, args...)
			edited := h.read(t, "dotfiles/x.toml")
			hasBareLF := strings.Count(edited, "\n") > strings.Count(edited, "\r")
			if !strings.HasPrefix(edited, content) || (strings.Contains(content, "\r") && hasBareLF) {
				t.Errorf("the file holds %q", edited)
			}
			wantText(t, h.ok(t, "config", "check"), `"mine"`)
			h.ok(t, "provider", "remove", "mine")
			h.wantEverything(t, before)
		})
	}
}

func TestAFailedAddChangesNothing(t *testing.T) {
	t.Parallel()
	_, args := addable(t)
	idle := httptest.NewServer(sim.Status(http.StatusOK, `{"object":"list","data":null}`))
	defer idle.Close()
	with := func(more ...string) []string { return slices.Concat(args, more) }
	for _, c := range []struct {
		name, file, input string
		args              []string
		want              string
	}{
		{"a wrong key", "", "sk-FAKE-wrong", args, "check that the key is one for"},
		{"a wrong second key", "", addedKey + "\nsk-FAKE-wrong\n", args, "check that the key is one for"},
		{"no server", "", addedKey, with("--base-url", "http://127.0.0.1:"+unusedPort(t)), "check that a server runs at"},
		{"no /v1", "", addedKey, with("--base-url", strings.TrimSuffix(args[4], "/v1")), "usually ends in /v1"},
		{"no key", "", "\n", []string{"deepseek", "--no-test"}, "missing_api_key"},
		{"a header as the key", "", "Bearer " + addedKey, args, "invalid_api_key"},
		{"a key as an argument", "", "", with(addedKey), "never an argument"},
		{"a key as the preset", "", "", []string{addedKey}, "preset_not_found"},
		{"a key in the address", "", "", with("--base-url", "http://me:"+addedKey+"@127.0.0.1:1"), "invalid_usage"},
		{"a mistyped preset", "", "", []string{"olama"}, "did you mean ollama"},
		{"no preset", "", "", []string{"--no-test"}, "needs a preset"},
		{"no address", "", addedKey, []string{"openai-compatible"}, "--base-url"},
		{"an unset variable", "", addedKey, []string{"deepseek", "--no-test", "--base-url", ""}, "--base-url is empty"},
		{"an empty model", "", addedKey, with("--models", "a,"), "an empty ID"},
		{"no server over https", "", addedKey, with("--base-url", "https://127.0.0.1:"+unusedPort(t)), "network.proxy"},
		{"a path as the name", "", addedKey, with("--name", "../x"), "not a usable name"},
		{"a built-in name", "", addedKey, with("--name", "trae"), "provider_exists"},
		{"a missing key file", "", "", with("--key-file", "none", "--no-test"), "--key-file does not name"},
		{"a key as the key file", "", "", with("--key-file", addedKey), "--key-file does not name"},
		{"a pipe as the key file", "", addedKey, with("--key-file", "/dev/stdin"), "--key-file does not name"},
		{"a key in the query", "", addedKey, with("--base-url", args[4]+"?api_key="+addedKey), "a password or a key"},
		{"no key for a server that needs one", "", "", args, "none was given"},
		{"a server with no models", "", "", with("--base-url", idle.URL), "download or load a model"},
		{"a built-in provider", "", "", []string{"Trae-CN"}, "x-adapter setup"},
		{"a missing --config", "", addedKey, with("--config", "none.toml"), "invalid_config"},
		{"a taken name", "[providers.Mine]\ntype = 'openai'\n", addedKey, args, "provider_exists"},
		{"a broken file", "[server\n", addedKey, args, "config.toml:1"},
		{"one inline table", "providers = {}\n", addedKey, args, "config_not_editable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHome(t)
			if c.file != "" {
				h.write(t, editedFile, c.file)
			}
			before := h.everything(t)
			_, stderr, err := h.tryAdd(c.input, c.args...)
			if err == nil || !strings.Contains(stderr, c.want) || strings.Contains(stderr, "FAKE") {
				t.Errorf("got %v and %q, want a failure with %q and no key", err, stderr, c.want)
			}
			h.wantEverything(t, before)
		})
	}
}

func TestAddRefusesStandardInputAsTheKeyFileEvenIfItIsAFile(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	_, args := addable(t)
	key, err := os.Open(h.write(t, "key.txt", addedKey))
	mustWork(t, err)
	defer key.Close()
	before := h.everything(t)
	for _, path := range []string{"/dev/stdin", "/dev/fd/0"} {
		cmd := h.Command(t.Context(), h.Binary, slices.Concat([]string{"provider", "add", "--key-file", path}, args)...)
		cmd.Stdin = key
		output, _ := cmd.CombinedOutput() // the text shows the failure
		wantText(t, string(output), "--key-file does not name")
		h.wantEverything(t, before)
	}
}

func TestAddFindsOutThatLlamaServerNeedsAKey(t *testing.T) {
	t.Parallel()
	serve := func(refusal string) (args []string) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/models" && r.Header.Get("Authorization") != "Bearer "+addedKey {
				http.Error(w, refusal, http.StatusUnauthorized)
				return
			}
			fmt.Fprint(w, `{"data":[{"id":"m","owned_by":"llamacpp"}]}`)
		}))
		t.Cleanup(server.Close)
		return []string{"llamacpp", "--base-url", server.URL + "/v1"}
	}
	h := newHome(t)
	args := serve(`{"error":{"message":"Invalid API Key","type":"authentication_error","code":401}}`)
	for key, want := range map[string]string{"": "none was given", "sk-FAKE-wrong": "check that the key is one for"} {
		_, stderr, _ := h.tryAdd(key, args...) // the text shows the failure
		wantText(t, stderr, want)
	}
	if notes := h.add(t, addedKey, args...).Notes; notes != nil {
		t.Errorf("the key was proven, but the notes are %q", notes)
	}
	h.add(t, "", append(serve("<h1>401 Authorization Required</h1>"), "--name", "behind-a-proxy")...)
}

func TestARefusedRemoveChangesNothing(t *testing.T) {
	t.Parallel()
	const declared = "[providers.mine]\ntype = 'openai'\nbase_url = 'http://127.0.0.1:1'\n"
	for _, c := range []struct{ file, id, code, want string }{
		{"default_model = 'mine-m'\n" + declared, "mine", "provider_in_use", "in default_model;"},
		{declared + "[aliases]\n'claude-*' = 'mine-m'\nmain = ['trae-cn-m', 'mine-m']\n", "mine", "provider_in_use", `aliases."claude-*", aliases.main`},
		{declared + "[server]\nprot = 1\n", "mine", "invalid_config", "server.prot"},
		{declared + "[server\n", "mine", "invalid_config", "config.toml:4"},
		{"providers = { mine = { type = 'openai' } }\n", "mine", "config_not_editable", "inline table"},
		{declared, "min", "provider_not_found", "provider list"},
		{"[providers.trae]\n", "trae", "provider_built_in", "provider hide trae"},
	} {
		h := newHome(t)
		h.write(t, editedFile, c.file)
		before := h.everything(t)
		wantText(t, h.fails(t, c.code, "provider", "remove", c.id), c.want)
		h.wantEverything(t, before)
	}

	h := newHome(t)
	mustWork(t, os.Chmod(h.write(t, editedFile, declared), 0o400))
	h.fails(t, "config_not_editable", "provider", "remove", "mine")
}

func TestRemoveTakesABrokenSectionAndIgnoresALongerName(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	const rest = "default_model = 'mine-2-m'\n[providers.mine-2]\ntype = 'openai'\nbase_url = 'http://127.0.0.1:1'\n"
	h.write(t, editedFile, rest+"[providers.mine]\ntype = 'nonsense'\n[providers.mine.jobs]\nquota = 'off'\n")
	h.ok(t, "provider", "remove", "mine")
	if got := h.read(t, editedFile); got != rest {
		t.Errorf("the file holds %q, want %q", got, rest)
	}
}

func TestRemoveKeepsAKeyFileThatIsTheUsersOrInUse(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	_, args := addable(t)
	own := h.write(t, ".x-adapter/keys/mine.key", addedKey)
	h.add(t, "", append(args, "--key-file", ".x-adapter/keys/mine.key")...)
	wantText(t, h.ok(t, "provider", "remove", "mine"), own+" is still there")

	made := h.add(t, addedKey, args...).KeyFile
	h.add(t, "", append(args, "--name", "second", "--key-file", made)...)
	h.ok(t, "provider", "remove", "mine")
	h.ok(t, "provider", "test", "second")
	h.ok(t, "provider", "remove", "second")
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(own), "*")); !slices.Equal(left, []string{own}) {
		t.Errorf("the key files are %q, want only the user's", left)
	}
}

func TestAddEditsTheFileOfTheConfigFlag(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	h.start(t)
	_, args := addable(t)
	h.write(t, "other.toml", "# Another\n")
	added := h.add(t, addedKey, append(args, "--config", "other.toml")...)
	wantText(t, strings.Join(added.Notes, " "), "reads another file")
	wantText(t, h.read(t, "other.toml"), "[providers.mine]")
	h.fails(t, "provider_not_found", "provider", "remove", "mine")
	h.ok(t, "provider", "remove", "mine", "--config", "other.toml")
}

func TestAddDoesNotApplyAFileThatHasLostTheToken(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	h.write(t, editedFile, "[server]\nclient_token = 'secret'\n")
	gateway := h.start(t)
	h.write(t, editedFile, "[server]\n")
	until(t, "the file is refused", func() bool { return h.status(t).Daemon.Config.Error != nil })
	_, args := addable(t)
	wantText(t, strings.Join(h.add(t, addedKey, args...).Notes, " "), "no longer has server.client_token")
	if reply := getText(gateway.URL + "/v1/providers"); strings.Contains(reply, "trae") {
		t.Errorf("a request without the token got %s", reply)
	}
}

func TestAddsAtOnceAllLand(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	endpoint, args := addable(t)
	ids := []string{"a", "b", "c", "d.e"}
	var adds sync.WaitGroup
	for _, id := range ids {
		adds.Go(func() {
			if _, stderr, err := h.tryAdd(addedKey, slices.Concat(args, []string{"--name", id, "--no-test"})...); err != nil {
				t.Error(stderr)
			}
		})
	}
	adds.Wait()
	wantText(t, compact(h.ok(t, "config", "check")), `"a","b","c","d.e"`)
	if asked := endpoint.Requests(openaisim.ModelsPath); len(asked) > 0 {
		t.Errorf("--no-test asked the endpoint %d times", len(asked))
	}
}

func TestAddSaysWhenItsTestProvesNothing(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	public := httptest.NewServer(sim.Status(http.StatusOK, `{"data":[{"id":"m"}]}`))
	defer public.Close()
	added := h.add(t, addedKey, "llama.cpp", "--base-url", public.URL)
	wantText(t, added.Provider+" "+strings.Join(added.Notes, " "), "llamacpp ", "proves nothing about the key")

	listless := httptest.NewServer(http.NotFoundHandler())
	defer listless.Close()
	added = h.add(t, addedKey, "vllm", "--base-url", listless.URL, "--models", "one, two")
	wantText(t, fmt.Sprint(added.Models, added.Notes), "[vllm-one vllm-two]", "has no model list")
}

// The vendors' hosts are simulated behind a proxy on loopback, which serves no others.
func TestEachVendorsPresetSendsTheKeyToItsOwnAddress(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	presets := parse[struct {
		Presets []declare.Preset `json:"presets"`
	}](t, h.ok(t, "provider", "add")).Presets
	presets = slices.DeleteFunc(presets, func(p declare.Preset) bool { return p.Key != declare.KeyRequired })
	if len(presets) == 0 {
		t.Fatal("no vendor is listed")
	}
	keyFor := func(p declare.Preset) string { return "sk-FAKE-" + p.Name }
	vendors := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.Header.Get("X-Api-Key")
		isOwn := slices.ContainsFunc(presets, func(p declare.Preset) bool {
			return key == keyFor(p) && strings.HasPrefix("https://"+r.Host+r.URL.Path, p.BaseURL+"/")
		})
		isPublic := r.URL.Path == "/inference/v1/models"
		if !isOwn && !isPublic {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"data":[{"id":"m"}]}`)
	})
	hosts := map[string]http.Handler{}
	for _, preset := range presets {
		address, err := url.Parse(preset.BaseURL)
		mustWork(t, err)
		hosts[address.Host] = vendors
	}
	network, err := simnet.Start(hosts)
	mustWork(t, err)
	defer network.Close()
	h.Env = append(h.Env, network.Env()...)

	for _, preset := range presets {
		if added := h.add(t, keyFor(preset), preset.Name); added.Provider != preset.Name || len(added.Models) == 0 || added.Notes != nil {
			t.Errorf("%s gave %+v", preset.Name, added)
		}
	}
	h.ok(t, "config", "check")
	wantText(t, h.read(t, editedFile), `pricing_url = "https://models.dev/api.json#deepseek"`)
}
