package binary

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

func TestAskingForHelpSucceeds(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, "[broken")
	for _, command := range []string{"", "help", "--help", "-h", "help logs", "config", "provider", "trae", "models hide -h"} {
		wantText(t, h.ok(t, strings.Fields(command)...), "Usage:")
	}
}

func TestAnUnknownCommandFailsWithASuggestion(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, listing("ollama", "one"))
	for command, want := range map[string]string{
		"modles":           "did you mean models",
		"modles --all":     "did you mean models",
		"olama models":     "did you mean ollama",
		"ollama model":     "did you mean models",
		"models refesh":    "did you mean refresh",
		"config chek":      "did you mean check",
		"trae improt":      "did you mean import",
		"completion basj":  "did you mean bash",
		"somethingelseyet": "see: x-adapter --help",
	} {
		stdout, stderr, exitCode := h.cli(t, strings.Fields(command)...)
		wantText(t, stdout, "Usage:")
		if wantText(t, stderr, "x-adapter: unknown_command: ", want); exitCode != 1 {
			t.Errorf("%s exited with %d", command, exitCode)
		}
	}
	h.fails(t, "invalid_usage", "models", "--al")
	h.fails(t, "invalid_usage", "logs", "extra")
}

func TestCompletionAsksNoUpstream(t *testing.T) {
	h := newHome(t)
	upstream := h.declareSimulator(t)
	h.write(t, hiddenFile, `{"model_visibility":{"hidden":["sim-old"]}}`)
	for typed, want := range map[string]string{
		"si":                   "sim\t",
		"sim m":                "models\t",
		"provider hide ":       "sim\n",
		"models hide ":         ":4\n",
		"models unhide ":       "sim-old\n",
		"trae import --realm ": "global\ncn\n",
	} {
		wantText(t, h.ok(t, strings.Split("__complete "+typed, " ")...), want)
	}
	if asked := upstream.Requests(openaisim.ModelsPath); len(asked) > 0 {
		t.Errorf("the upstream got %d requests", len(asked))
	}
	wantText(t, h.ok(t, "completion", "bash"), "__start_x-adapter")
}
