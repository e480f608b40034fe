//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const clientKey = "FAKE-client-key"

// client is a real coding agent. It is told where the gateway is and may edit
// files; every other setting keeps its default.
type client struct {
	program, pkg string
	// connect points the client at a gateway, and returns the arguments that
	// come before the prompt.
	connect func(t *testing.T, h *home, url, model string) []string
	// read and edit are calls to the client's own tools.
	read func(path string) sim.Call
	edit func(path, from, to string) sim.Call
}

var clients = []client{
	{
		program: "claude", pkg: "@anthropic-ai/claude-code",
		connect: func(_ *testing.T, h *home, url, model string) []string {
			h.Env = append(h.Env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_AUTH_TOKEN="+clientKey, "ANTHROPIC_MODEL="+model)
			return []string{"--allowedTools", "Read,Edit,Bash", "-p"}
		},
		read: func(path string) sim.Call { return call("Read", `{"file_path":%q}`, path) },
		edit: func(path, from, to string) sim.Call {
			return call("Edit", `{"file_path":%q,"old_string":%q,"new_string":%q}`, path, from, to)
		},
	},
	{
		program: "codex", pkg: "@openai/codex",
		connect: func(t *testing.T, h *home, url, model string) []string {
			check(t, h.Write(".codex/config.toml", fmt.Sprintf(`model = %q
model_provider = "xa"
[model_providers.xa]
name = "x-adapter"
base_url = "%s/v1"
env_key = "X_ADAPTER_CLIENT_TOKEN"
`, model, url)))
			h.Env = append(h.Env, "X_ADAPTER_CLIENT_TOKEN="+clientKey)
			return []string{"exec", "--skip-git-repo-check", "-s", "workspace-write"}
		},
		read: func(path string) sim.Call { return call("exec_command", `{"cmd":"cat %s"}`, path) },
		edit: func(path, from, to string) sim.Call {
			return call("exec_command", `{"cmd":"sed -i s/%s/%s/ %s"}`, from, to, path)
		},
	},
	{
		program: "pi", pkg: "@earendil-works/pi-coding-agent",
		connect: func(t *testing.T, h *home, url, model string) []string {
			check(t, h.Write(".pi/agent/models.json", fmt.Sprintf(
				`{"providers":{"xa":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":%q,"models":[{"id":%q}]}}}`,
				url, clientKey, model)))
			return []string{"--model", "xa/" + model, "-p"}
		},
		read: func(path string) sim.Call { return call("read", `{"path":%q}`, path) },
		edit: func(path, from, to string) sim.Call {
			return call("edit", `{"path":%q,"edits":[{"oldText":%q,"newText":%q}]}`, path, from, to)
		},
	},
	{
		program: "opencode", pkg: "opencode-ai",
		connect: func(t *testing.T, h *home, url, model string) []string {
			check(t, h.Write(".config/opencode/opencode.json", fmt.Sprintf(
				`{"model":"xa/%[1]s","provider":{"xa":{"npm":"@ai-sdk/openai-compatible",
				"options":{"baseURL":"%[2]s/v1","apiKey":%[3]q},"models":{%[1]q:{}}}}}`,
				model, url, clientKey)))
			return []string{"run"}
		},
		read: func(path string) sim.Call { return call("read", `{"filePath":%q}`, path) },
		edit: func(path, from, to string) sim.Call {
			return call("edit", `{"filePath":%q,"oldString":%q,"newString":%q}`, path, from, to)
		},
	},
}

func call(tool, format string, args ...any) sim.Call {
	return sim.Call{Name: tool, Arguments: fmt.Sprintf(format, args...)}
}

// locate returns the client's executable, which must be of the pinned version.
func (c client) locate(t *testing.T) string {
	t.Helper()
	const getNode = "install Node.js 22.19 or later"
	const isRecent = `const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 1000 + b < 22019 ? 1 : 0)`
	if exec.Command(need(t, "node", getNode), "-e", isRecent).Run() != nil {
		t.Fatal("node is too old: " + getNode)
	}

	pinned := readManifest(t, "clients").Dependencies[c.pkg]
	if readManifest(t, "clients/node_modules/"+c.pkg).Version != pinned {
		t.Fatalf("%s %s is missing: run npm ci --prefix internal/test/e2e/clients", c.pkg, pinned)
	}
	path, err := filepath.Abs("clients/node_modules/.bin/" + c.program)
	check(t, err)
	return path
}

type manifest struct {
	Version      string
	Dependencies map[string]string
}

// readManifest gives the zero value for a package that is not installed.
func readManifest(t *testing.T, dir string) (m manifest) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "package.json"))
	if !os.IsNotExist(err) {
		check(t, err)
		check(t, json.Unmarshal(data, &m))
	}
	return m
}
