//go:build e2e

package e2e

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// setup looks for servers on fixed ports, so those of these tests that share a network do not run in parallel.

const (
	runSetup = `"$GATEWAY" setup; echo "exit status $?"`
	yes      = "y" + keyEnter
	// listShown is in the last line of a list, so all of the list is on the screen, and takes keys.
	listShown = "submit"
)

// pickFirst takes the first row of the list that shows row.
func pickFirst(row string) []typed { return pickRow(row, "") }

// pickRow types keys into the list that shows row, and then Enter.
func pickRow(row, keys string) []typed {
	return []typed{{prompt: row}, {prompt: listShown, keys: keys + keyEnter}}
}

func answer(prompt, keys string) []typed { return []typed{{prompt: prompt, keys: keys}} }

// newcomer has nothing but these clients, no service manager, and a port of their own.
func newcomer(t *testing.T, installed ...client) *home {
	t.Helper()
	h := newHome(t)
	bin := filepath.Join(h.Dir, "bin")
	check(t, os.Mkdir(bin, 0o700))
	for _, c := range installed {
		check(t, os.Symlink(c.locate(t), filepath.Join(bin, c.program)))
	}
	for _, program := range []string{"node", "stty", "sh", "env"} {
		check(t, os.Symlink(need(t, program, "install it"), filepath.Join(bin, program)))
	}
	h.Env = append(h.Env, "PATH="+bin, "X_ADAPTER_PORT="+unusedLocalPort(t))
	t.Cleanup(func() { check(t, h.Command(context.Background(), h.Binary, "stop").Run()) })
	return h
}

func (h *home) setUp(t *testing.T, exitStatus int, steps ...[]typed) string {
	t.Helper()
	var answers []typed
	for _, step := range steps {
		answers = append(answers, step...)
	}
	shown := h.converse(t, runSetup, answers...)
	wantAll(t, "setup", shown, "exit status "+strconv.Itoa(exitStatus))
	return shown
}

func (h *home) wantMissing(t *testing.T, name string) {
	t.Helper()
	if _, err := os.Lstat(filepath.Join(h.Dir, name)); !os.IsNotExist(err) {
		t.Errorf("%s exists (%v)", name, err)
	}
}

func (h *home) wantClientToSay(t *testing.T, c client, words string) {
	t.Helper()
	check(t, h.Write(note, noteBefore))
	output := h.run(t, filepath.Dir(note), c.locate(t), append(settledClients[c.program].ask, "Say something")...)
	wantAll(t, c.program+"'s output", output, words)
}

// watchOpens returns a function that reports whether any process has opened the file since.
func watchOpens(t *testing.T, path string) (wasOpened func() bool) {
	t.Helper()
	events, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	check(t, err)
	t.Cleanup(func() { syscall.Close(events) })
	_, err = syscall.InotifyAddWatch(events, path, syscall.IN_OPEN)
	check(t, err)
	return func() bool {
		size, _ := syscall.Read(events, make([]byte, 4096)) // fails if there is no event
		return size > 0
	}
}

// installTrae gives the home a signed-in app, and a simulator in place of its hosts.
func (h *home) installTrae(t *testing.T) (traesim.Account, *traesim.Server) {
	t.Helper()
	account := traesim.NewAccount(traesim.SG)
	trae := traesim.New(sim.Say(lastWords), account)
	network, err := simnet.Start(trae.Hosts())
	check(t, err)
	t.Cleanup(network.Close)
	manifest, err := account.Install(h.Dir)
	check(t, err)
	h.Env = append(h.Env, manifest, "NO_PROXY=127.0.0.1")
	h.Env = append(h.Env, network.Env()...)
	return account, trae
}

func TestSetupFromATraeInstallToAClientsAnswer(t *testing.T) {
	claude, codex := clients[0], clients[1]
	h := newcomer(t, claude, codex)
	account, trae := h.installTrae(t)
	storageWasOpened := watchOpens(t, filepath.Join(h.Dir, ".config/Trae/User/globalStorage/storage.json"))

	const offer, question = "Trae Global: copy the sign-in", "Read the sign-in of Trae Global? [y/N]"
	shown := h.setUp(t, 0,
		pickFirst(offer), answer(question, keyEnter),
		pickFirst(offer), []typed{{prompt: question, keys: yes, check: func() {
			if storageWasOpened() {
				t.Error("the app's storage was opened before a yes")
			}
		}}},
		pickFirst("No, go on"), pickFirst("trae-global-"),
		answer("Change Claude Code's settings", yes), answer("Change Codex's settings", "n"+keyEnter))
	wantAll(t, "setup", shown, "Signed in to Trae Global", "It is not a service", lastWords+"\r\nexit status")
	wantNone(t, "setup", shown, account.AccessToken, account.RefreshToken, "That failed")
	if !storageWasOpened() {
		t.Error("the watch did not see the import")
	}
	h.wantMissing(t, ".codex")
	h.wantClientToSay(t, claude, lastWords)

	files := []string{".claude/settings.json", ".x-adapter/trae/global/auth.json"}
	before := []string{h.read(t, files[0]), h.read(t, files[1])}
	shown = h.setUp(t, 0, pickFirst("No, go on"), pickFirst("trae-global-"), answer("Change Codex's settings", yes))
	wantAll(t, "the second setup", shown, "trae is set up", lastWords)
	wantNone(t, "the second setup", shown, offer, "Change Claude Code's")
	for i, name := range files {
		if h.read(t, name) != before[i] {
			t.Errorf("the second setup changed %s", name)
		}
	}
	h.wantClientToSay(t, codex, lastWords)
	if refused := trae.Refusals(); len(refused) > 0 {
		t.Errorf("Trae refused %q", refused)
	}
}

func TestSetupFromOllamaToAClientsAnswer(t *testing.T) {
	pi := clients[2]
	startIdleOllama(t, "11434", agentWindow, answerTokens)
	// Some other program, on llama.cpp's port.
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:8080")
	check(t, err)
	other := &httptest.Server{Listener: listener, Config: &http.Server{Handler: sim.Status(http.StatusOK, `{"data":[]}`)}}
	other.Start()
	t.Cleanup(other.Close)
	h := newcomer(t, pi)
	words := strings.Join(answerTokens, "")

	const offer = "Ollama: use the server"
	shown := h.setUp(t, 0, pickFirst(offer), pickFirst("No, go on"), pickFirst("ollama-tiny:latest"), answer("Change Pi's settings", yes))
	wantAll(t, "setup", shown, "Added ollama", words+"\r\nexit status")
	wantNone(t, "setup", shown, "llama.cpp", "window is not known", "That failed")
	wantAll(t, "Pi's models", h.read(t, ".pi/agent/models.json"), strconv.Itoa(agentWindow))
	h.wantClientToSay(t, pi, words)

	before := h.read(t, configFile)
	shown = h.setUp(t, 0, pickFirst("No, go on"), pickFirst("ollama-tiny:latest"))
	wantAll(t, "the second setup", shown, words)
	wantNone(t, "the second setup", shown, offer)
	if after := h.read(t, configFile); after != before {
		t.Errorf("the second setup changed config.toml to %q", after)
	}
}

func TestSetupSignsInToDoubaoAndReplacesADamagedTraeSignIn(t *testing.T) {
	d := newDesktop(t, startDisplay(t), userSignsIn)
	check(t, os.Remove(filepath.Join(d.Dir, loginFile)))
	d.installTrae(t)
	check(t, d.Write(".x-adapter/trae/global/auth.json", "{"))

	shown := d.setUp(t, 0,
		pickFirst("copy the app's sign-in again"), answer("[y/N]", yes),
		pickRow("Doubao Work: sign in", "/Doubao"),
		[]typed{{prompt: "Signed in to Doubao Work"}, {prompt: listShown, keys: keyCtrlC}})
	wantAll(t, "setup", shown, "Signed in to Trae Global", "trae is set up. Models")
	wantAll(t, "the login", d.read(t, loginFile), siteSession)
	_, lastList, _ := strings.Cut(shown, "Signed in to Doubao Work")
	wantNone(t, "the last list", lastList, "Doubao Work: sign in", "Trae Global: ")
}

const typedKey = "sk-FAKE-typed-key"

// addServer is the way through the list of presets to a server of the user's own.
func addServer(url, key string) (steps []typed) {
	for _, step := range [][]typed{
		pickFirst("A vendor's API key"), pickRow("Which one?", "/openai-compatible"),
		answer("The address of its API", url+"/v1"+keyEnter), answer("A new short name", "mine"+keyEnter), answer("API key", key+keyEnter),
	} {
		steps = append(steps, step...)
	}
	return steps
}

func TestSetupGoesOnAfterAWrongKeyAndConnectsNoClientToAFailingModel(t *testing.T) {
	endpoint := openaisim.New(sim.Say(lastWords), typedKey)
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	h := newcomer(t, clients[0])

	wantAll(t, "setup", h.setUp(t, 0, []typed{{prompt: listShown, keys: keyCtrlC}}), "Cancelled.")
	h.wantMissing(t, configFile)

	broke := openaisim.ErrorStatus(http.StatusBadRequest, "invalid_request", "this model is switched off")
	endpoint.Inject(openaisim.ChatPath, broke, broke)
	shown := h.setUp(t, 1, addServer(server.URL, "sk-FAKE-wrong"), addServer(server.URL, typedKey), pickFirst("No, go on"),
		pickFirst("mine-sim-model"), answer("Choose a model again?", yes),
		pickFirst("mine-sim-model"), answer("Choose a model again?", keyEnter))
	wantAll(t, "setup", shown, "check that the key is one for", "Added mine", "this model is switched off", "x-adapter: no_answer")
	wantNone(t, "setup", shown, "sk-FAKE", "Change Claude Code's")
	h.wantMissing(t, ".claude")
}

func TestSetupInstallsTheService(t *testing.T) {
	underSystemd(t, func(l *login) {
		server := httptest.NewServer(openaisim.New(sim.Say(lastWords), typedKey))
		defer server.Close()
		shown := l.setUp(t, 0, addServer(server.URL, typedKey), pickFirst("No, go on"), pickFirst("As a service"), pickFirst("mine-sim-model"))
		wantAll(t, "setup", shown, "as a service", "No coding client was found", lastWords)
		pid := l.mainPID()
		if status := l.do("status"); status.Daemon.PID != pid {
			t.Errorf("the gateway is process %d, and the service is %d", status.Daemon.PID, pid)
		}

		wantAll(t, "the second setup", l.setUp(t, 0, pickFirst("No, go on"), pickFirst("mine-sim-model")), lastWords)
		if l.mainPID() != pid {
			t.Error("the second setup restarted the service")
		}
	})
}

func TestCtrlCAtTheKeyPromptChangesNothingAndRestoresEcho(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	shown := h.converse(t, `"$GATEWAY" provider add deepseek --no-test; echo "exit status $?"; stty -a`, typed{prompt: "(not shown): ", keys: "sk-FAKE" + keyCtrlC})
	wantAll(t, "the terminal", shown, "x-adapter: interrupted", "exit status 1", " echo ", " icanon ")
	wantNone(t, "the terminal", shown, "sk-FAKE")
	h.wantMissing(t, ".x-adapter")
}
