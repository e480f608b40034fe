package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const module = "github.com/xadapter/x-adapter"

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// block returns the code block of the page that holds marker.
func block(t *testing.T, language, marker string) string {
	t.Helper()
	for _, rest := range strings.Split(read(t, "../dev/extending.md"), "```"+language+"\n")[1:] {
		if code, _, _ := strings.Cut(rest, "```"); strings.Contains(code, marker) {
			return code
		}
	}
	t.Fatalf("docs/dev/extending.md has no %s block with %q", language, marker)
	return ""
}

// build makes a binary of source, in a module of another name. Go itself then
// refuses any import of an internal package.
func build(t *testing.T, source string) *rig.Home {
	t.Helper()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	project := &rig.Home{Dir: t.TempDir()}
	// With our own requirements and sums, all that it needs is in the module cache.
	goMod := strings.Replace(read(t, "../../go.mod"), "module "+module, "module example.com/acme", 1) +
		"\nrequire " + module + " v0.0.0\nreplace " + module + " => " + strconv.Quote(root) + "\n"
	for name, content := range map[string]string{"go.mod": goMod, "go.sum": read(t, "../../go.sum"), "main.go": source} {
		if err := project.Write(name, content); err != nil {
			t.Fatal(err)
		}
	}
	binary := filepath.Join(project.Dir, "acme")
	program := rig.Build{Package: ".", Dir: project.Dir, Env: []string{"GOPROXY=off", "GOWORK=off"}, Race: rig.RaceDetectorOn()}
	if err := program.To(binary); err != nil {
		t.Fatal(err)
	}
	return &rig.Home{Dir: t.TempDir(), Binary: binary, GORACE: rig.WatchRaces(t)}
}

// serve runs the binary with the page's configuration, and returns its URL.
func serve(t *testing.T, home *rig.Home, upstream http.HandlerFunc) string {
	t.Helper()
	acme := httptest.NewServer(upstream)
	t.Cleanup(acme.Close)
	config := block(t, "toml", `type = "acme"`)
	before, after, found := strings.Cut(config, "https://api.acme.example")
	if !found {
		t.Fatalf("no url to replace in:\n%s", config)
	}
	if err := home.Write(".x-adapter/config.toml", before+acme.URL+after); err != nil {
		t.Fatal(err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	home.Env = []string{"X_ADAPTER_PORT=" + strconv.Itoa(free.Addr().(*net.TCPAddr).Port)}

	var printed bytes.Buffer
	cmd := home.Command(t.Context(), home.Binary, "serve")
	cmd.Stdout, cmd.Stderr = &printed, &printed
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		t.Logf("the gateway printed:\n%s", &printed)
	})
	url := "http://" + free.Addr().String()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if resp, err := http.Get(url + "/health"); err == nil {
			resp.Body.Close()
			return url
		}
	}
	t.Fatal("the gateway did not start")
	return ""
}

type completion struct {
	Choices []struct{ Message struct{ Content string } }
	Error   struct{ Code, Message string }
}

func ask(t *testing.T, url string) (status int, got completion) {
	t.Helper()
	resp, err := http.Post(url+"/v1/chat/completions", "application/json",
		strings.NewReader(`{"model":"acme-small","messages":[{"role":"user","content":"Hello"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&got); err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, got
}

func TestTheExampleAnswersWithThePagesConfiguration(t *testing.T) {
	t.Parallel()
	home := build(t, read(t, "main.go"))
	url := serve(t, home, func(w http.ResponseWriter, r *http.Request) {
		prompt, _ := io.ReadAll(r.Body)
		if got := r.URL.Path + " " + r.Header.Get("Authorization") + " " + string(prompt); got != "/generate Bearer your-key user: Hello\n" {
			t.Errorf("Acme was sent %q", got)
		}
		reply(200, `{"text":"Hello"}`+"\n"+`{"text":" to you."}`+"\n"+`{"done":true}`)(w, r)
	})
	if status, got := ask(t, url); status != 401 || !strings.Contains(got.Error.Message, "acme login") {
		t.Errorf("before the login, the answer is %d %+v", status, got)
	}
	if err := home.Write("key.txt", "your-key\n"); err != nil {
		t.Fatal(err)
	}
	if out, err := home.Command(t.Context(), home.Binary, "acme", "login", "--from", "key.txt").CombinedOutput(); err != nil || !strings.Contains(string(out), `"saved"`) {
		t.Fatalf("acme login: %v\n%s", err, out)
	}
	if out, _ := home.Command(t.Context(), home.Binary, "update").CombinedOutput(); !strings.Contains(string(out), "custom_build") {
		t.Errorf("update would replace the program with a release: %s", out)
	}
	if status, got := ask(t, url); status != 200 || len(got.Choices) != 1 || got.Choices[0].Message.Content != "Hello to you." {
		t.Errorf("the answer is %d %+v", status, got)
	}
}

func TestAFalseDescriptionIsRefusedByName(t *testing.T) {
	t.Parallel()
	claimsQuota := strings.Replace(read(t, "main.go"), `no route for it")`, `no route for it", providers.CanQuota)`, 1)
	url := serve(t, build(t, claimsQuota), func(http.ResponseWriter, *http.Request) { t.Error("Acme was called") })
	status, got := ask(t, url)
	if status != 503 || got.Error.Code != "invalid_provider" ||
		!strings.Contains(got.Error.Message, "the provider acme is refused") || !strings.Contains(got.Error.Message, "QuotaReporter") {
		t.Errorf("the answer is %d %+v", status, got)
	}
}
