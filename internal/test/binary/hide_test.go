package binary

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

func (h *home) wantHiddenFile(t *testing.T, want string) {
	t.Helper()
	if got := string(jsonx.Marshal(parse[jsonx.Value](t, h.read(t, hiddenFile)))); got != want {
		t.Errorf("config.json = %s\nwant          %s", got, want)
	}
}

func TestHidingByArgument(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, listing("a", "One", "two")+listing("b", "six"))
	h.write(t, hiddenFile, `{"model_visibility":{"hidden":["gone-model"],"note":"mine"},"theme":{"n":1.50}}`)

	wantText(t, h.ok(t, "models", "hide", "A-ONE", " a-one "), "Hidden models saved: 2\n")
	wantText(t, h.ok(t, "provider", "hide", "B"), "Hidden providers saved: 1\n")
	h.wantHiddenFile(t, `{"model_visibility":{"hidden":["a-One","gone-model"],"note":"mine"},"provider_visibility":{"hidden":["b"]},"theme":{"n":1.50}}`)
	h.wantModels(t, "models", "a-two")
	wantText(t, h.ok(t, "models", "--all"), "a-One\tOne\thidden\n", "a-two\ttwo\n", "b-six\tsix\thidden\n")

	wantText(t, h.ok(t, "models", "unhide", "Gone-Model", "a-two", "--json"), `"a-One"`)
	wantText(t, h.ok(t, "provider", "unhide", "b"), "Hidden providers saved: 0\n")
	h.wantHiddenFile(t, `{"model_visibility":{"hidden":["a-One"],"note":"mine"},"provider_visibility":{"hidden":[]},"theme":{"n":1.50}}`)
}

func TestHidingRefusesWhatItCannotDo(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, listing("local", "qwen", "llama"))
	wantText(t, h.fails(t, "model_not_found", "models", "hide", "local-llama", "local-qwn"), "local-qwen")
	wantText(t, h.fails(t, "model_not_found", "models", "unhide", "qwen"), "local-qwen")
	wantText(t, h.fails(t, "provider_not_found", "provider", "hide", "locl"), "near matches: local")
	wantText(t, h.fails(t, "terminal_required", "models", "hide"), "x-adapter models hide ID...")
	h.fails(t, "invalid_usage", "provider", "unhide")
	if _, err := os.Stat(filepath.Join(h.Dir, hiddenFile)); err == nil {
		t.Error("a command that failed wrote config.json")
	}

	const typo = `{"model_visibility":{"hidden":["local-llama",]}}`
	h.write(t, hiddenFile, typo)
	h.fails(t, "invalid_visibility_file", "models", "hide", "local-qwen")
	if got := h.read(t, hiddenFile); got != typo {
		t.Errorf("the file with a typo became %s", got)
	}
}

func TestAModelOfASignedOutProviderIsHiddenOnTrust(t *testing.T) {
	h := newHome(t)
	_, stderr, _ := h.cli(t, "models", "hide", "trae-cn-example")
	wantText(t, stderr, "trae-cn-example was not checked", "not signed in")
	h.wantHiddenFile(t, `{"model_visibility":{"hidden":["trae-cn-example"]}}`)
}

func TestHidingWritesThroughALink(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, listing("a", "one"))
	link, target := filepath.Join(h.Dir, hiddenFile), filepath.Join(h.Dir, "dotfile.json")
	if err := os.Symlink("../dotfile.json", link); err != nil {
		t.Fatal(err)
	}
	h.ok(t, "provider", "hide", "a") // the target does not exist yet
	chmodErr := os.Chmod(target, 0o644)
	h.ok(t, "models", "hide", "a-one")

	_, linkErr := os.Readlink(link)
	info, statErr := os.Stat(target)
	if err := errors.Join(chmodErr, linkErr, statErr); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the target is %v, %v; want it linked, with the mode 0600", info, err)
	}
	h.wantHiddenFile(t, `{"model_visibility":{"hidden":["a-one"]},"provider_visibility":{"hidden":["a"]}}`)
}

func TestHidingAtOnceLosesNothing(t *testing.T) {
	h, models := newHome(t), strings.Split("0123456789", "")
	h.write(t, tomlFile, listing("a", models...))
	var running sync.WaitGroup
	for _, model := range models {
		running.Go(func() { h.cli(t, "models", "hide", "a-"+model) })
	}
	running.Wait()
	h.wantModels(t, "models")
}
