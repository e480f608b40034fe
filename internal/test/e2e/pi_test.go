//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const (
	piModel  = "mock-" + openaisim.Model
	piAnswer = "Hello from the model."
	// piToken is what Pi would run or expand, if it got it unescaped.
	piToken = "!FAKE-$HOME-token"
)

// piUser has Pi with the extension, x-adapter on PATH, and a gateway that is
// configured, with a port and a token of its own, but not running.
type piUser struct {
	*home
	pi, url  string
	upstream *sim.Recorder
}

func newPiUser(t *testing.T, script sim.Script) *piUser {
	t.Helper()
	endpoint := openaisim.New(script, "sk-FAKE")
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	port := piFreePort(t)
	u := &piUser{home: newHome(t), url: "http://127.0.0.1:" + port, upstream: &endpoint.Recorder}
	u.pi = clients[slices.IndexFunc(clients, func(c client) bool { return c.program == "pi" })].locate(t)

	check(t, u.Write(".x-adapter/config.toml", fmt.Sprintf(`[server]
port = %s
client_token = %q
[providers.mock]
type = "openai"
base_url = "%s/v1"
api_key = "sk-FAKE"
context_window = 200000
max_output_tokens = 9000
`, port, piToken, server.URL)))

	// PATH holds nothing else, so that neither a real npm nor another x-adapter can be found.
	u.script(t, "bin/npm", `echo "$@" >>"$HOME/npm-calls"; `+need(t, "ln", "install coreutils")+` -s "`+u.Binary+`" "$HOME/bin/x-adapter"`)
	check(t, os.Symlink(need(t, "node", "install Node.js"), u.path("bin/node")))
	check(t, os.Symlink(u.Binary, u.path("bin/x-adapter")))
	u.Env = append(u.Env, "PATH="+u.path("bin"))
	u.run(t, ".", u.pi, "install", piPackage(t))
	t.Cleanup(func() { check(t, u.Command(context.WithoutCancel(t.Context()), u.Binary, "stop").Run()) })
	return u
}

func piPackage(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs("../../../packaging/pi")
	check(t, err)
	return dir
}

func piFreePort(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	check(t, err)
	return port
}

func (u *piUser) path(name string) string { return filepath.Join(u.Dir, name) }

func (u *piUser) script(t *testing.T, name, body string) {
	t.Helper()
	check(t, u.Write(name, "#!/bin/sh\n"+body+"\n"))
	check(t, os.Chmod(u.path(name), 0o700))
}

// try runs Pi, which may fail, with further variables, and returns all that it printed.
func (u *piUser) try(t *testing.T, env []string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	defer cancel()
	cmd := u.Command(ctx, u.pi, args...)
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.CombinedOutput()
	return fmt.Sprintf("%s\n(error: %v)", output, err)
}

func (u *piUser) ask(t *testing.T, env ...string) string {
	t.Helper()
	return u.try(t, env, "--model", "x-adapter/"+piModel, "-p", "Hello")
}

type piDaemon struct {
	PID             int
	URL, SocketPath string
}

// daemon is the zero value when no gateway runs.
func (u *piUser) daemon(t *testing.T) piDaemon {
	t.Helper()
	var status struct{ Daemon piDaemon }
	check(t, json.Unmarshal([]byte(u.run(t, ".", u.Binary, "status")), &status))
	return status.Daemon
}

func (u *piUser) wantNothingStartedOrInstalled(t *testing.T) {
	t.Helper()
	if d := u.daemon(t); d.PID != 0 {
		t.Errorf("a gateway runs at %s", d.URL)
	}
	if calls, err := os.ReadFile(u.path("npm-calls")); err == nil {
		t.Errorf("npm was run: %s", calls)
	}
}

func piWant(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestPiExtensionStartsTheGatewayAndAnswers(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	piWant(t, u.ask(t), piAnswer)
	if got := u.daemon(t).URL; got != u.url {
		t.Errorf("the gateway is at %q, want %s", got, u.url)
	}
	piWant(t, u.try(t, nil, "--list-models", "x-adapter"), piModel, "200K", "9K")
	u.run(t, ".", u.Binary, "stop")
	piWant(t, u.run(t, ".", u.Binary, "logs"), `"protocol":"responses"`, "session_id_hash")
}

func TestPiExtensionFindsTheAddress(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	t.Run("refuses a bad one", func(t *testing.T) {
		for _, url := range []string{u.url + "/v2", "ftp://127.0.0.1", "http://gateway.invalid"} {
			piWant(t, u.ask(t, "X_ADAPTER_BASE_URL="+url), "invalid_base_url")
		}
		u.wantNothingStartedOrInstalled(t)
	})
	url := "http://127.0.0.1:" + piFreePort(t)
	t.Run("starts the gateway at X_ADAPTER_BASE_URL", func(t *testing.T) {
		env := []string{"X_ADAPTER_BASE_URL=" + url + "/v1/", "X_ADAPTER_PROVIDER_ID=mine"}
		piWant(t, u.try(t, env, "--model", "mine/"+piModel, "-p", "Hello"), piAnswer)
		if got := u.daemon(t).URL; got != url {
			t.Errorf("the gateway is at %q, want %s", got, url)
		}
	})
	t.Run("follows a gateway on another port than the file's", func(t *testing.T) {
		piWant(t, u.ask(t), piAnswer)
	})
	t.Run("names a wrong token", func(t *testing.T) {
		piWant(t, u.ask(t, "X_ADAPTER_CLIENT_TOKEN=wrong"), "no_models", "client_token")
	})
	t.Run("names a fault in config.toml", func(t *testing.T) {
		check(t, u.Write(".x-adapter/config.toml", "[server]\nprot = 1\n"))
		piWant(t, u.ask(t), "config.toml", "prot")
	})
}

func TestPiExtensionLeavesAnOrphanAlone(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	u.run(t, ".", u.Binary, "start", "--port", piFreePort(t))
	orphan := u.daemon(t)
	check(t, syscall.Kill(orphan.PID, syscall.SIGSTOP)) // or it would restore the socket
	check(t, os.Remove(orphan.SocketPath))

	answer := u.ask(t)
	check(t, syscall.Kill(orphan.PID, syscall.SIGCONT))
	piWant(t, answer, "daemon_lock_held")
	if status, body := fetch(t, orphan.URL+"/health", ""); status != 200 {
		t.Errorf("the orphan answers %d: %s", status, body)
	}
}

func TestPiExtensionStartsNothingWhenToldNotTo(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	piWant(t, u.ask(t, "X_ADAPTER_AUTO_START= Off "), "gateway_unreachable", "x-adapter start")
	wantNone(t, "the list", u.try(t, []string{"PI_OFFLINE=1"}, "--list-models"), piModel, "x-adapter:")
	u.wantNothingStartedOrInstalled(t)

	u.run(t, ".", u.Binary, "start")
	wantNone(t, "the list", u.try(t, []string{"PI_OFFLINE=1"}, "--list-models"), piModel, "x-adapter:")
	piWant(t, u.try(t, []string{"X_ADAPTER_AUTO_START=0"}, "--list-models"), piModel)
}

func TestPiExtensionInstallsOnlyOurPackageAndOnlyIfAsked(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	check(t, os.Remove(u.path("bin/x-adapter")))
	piWant(t, u.ask(t), "cli_missing", "X_ADAPTER_AUTO_INSTALL=1")
	piWant(t, u.ask(t, "X_ADAPTER_AUTO_INSTALL=maybe"), "cli_missing")
	u.ask(t, "X_ADAPTER_AUTO_INSTALL=1", "PI_OFFLINE=1")
	u.wantNothingStartedOrInstalled(t)

	piWant(t, u.ask(t, "X_ADAPTER_AUTO_INSTALL=1"), piAnswer)
	if got, want := u.read(t, "npm-calls"), "install --global @xadapter/x-adapter\n"; got != want {
		t.Errorf("npm was asked %q, want %q", got, want)
	}
}

func TestPiExtensionPrefersTheCLIOfItsOwnPackage(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	u.run(t, ".", u.pi, "remove", piPackage(t))
	check(t, os.CopyFS(u.path("package/pi"), os.DirFS(filepath.Join(piPackage(t), "src"))))
	check(t, u.Write("package/package.json",
		`{"name":"@xadapter/x-adapter","bin":{"x-adapter":"cli"},"pi":{"extensions":["./pi/x-adapter.ts"]}}`))
	check(t, os.Rename(u.path("bin/x-adapter"), u.path("package/cli")))
	u.script(t, "bin/x-adapter", "exit 1")
	u.run(t, ".", u.pi, "install", u.path("package"))
	piWant(t, u.ask(t), piAnswer)
}

func TestPiExtensionWorksBesideConnect(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	u.run(t, ".", u.Binary, "connect", "pi", "--model", piModel)
	piWant(t, u.try(t, nil, "-p", "Hello"), piAnswer)
	// Without a list of its own, the extension must leave in force what connect wrote.
	piWant(t, u.try(t, []string{"PI_OFFLINE=1"}, "-p", "Hello"), piAnswer)
	check(t, os.Remove(u.path("bin/x-adapter")))
	piWant(t, u.try(t, nil, "-p", "Hello"), piAnswer)
}

// piSession is a Pi that stays open, driven through its RPC mode.
type piSession struct {
	input  io.Writer
	output *bufio.Reader
}

type piEvent struct {
	Type, Method, Message, NotifyType string
	Data                              json.RawMessage
}

func (u *piUser) open(t *testing.T) *piSession {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	cmd := u.Command(ctx, u.pi, "--mode", "rpc", "--model", "x-adapter/"+piModel)
	cmd.Stderr = t.Output()
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // reports the kill
	})
	return &piSession{input, bufio.NewReader(output)}
}

func (s *piSession) send(t *testing.T, kind, message string) {
	t.Helper()
	check(t, json.NewEncoder(s.input).Encode(map[string]string{"type": kind, "message": message}))
}

// await skips to the next event of a type, or to the next "notify".
func (s *piSession) await(t *testing.T, kind string) piEvent {
	t.Helper()
	for {
		line, err := s.output.ReadBytes('\n')
		if err != nil {
			t.Fatalf("waiting for %s: %v", kind, err)
		}
		var event piEvent
		_ = json.Unmarshal(line, &event) // in other events, message is an object
		if event.Type == kind || event.Method == kind {
			return event
		}
	}
}

// command returns the notice that a slash command gives, as "level: text".
func (s *piSession) command(t *testing.T, line string) string {
	t.Helper()
	s.send(t, "prompt", line)
	notice := s.await(t, "notify")
	s.await(t, "response")
	return notice.NotifyType + ": " + notice.Message
}

func (s *piSession) query(t *testing.T, kind string) string {
	t.Helper()
	s.send(t, kind, "")
	return string(s.await(t, "response").Data)
}

func (s *piSession) say(t *testing.T, text string) {
	t.Helper()
	s.send(t, "prompt", text)
	s.await(t, "agent_settled")
}

func TestPiExtensionRunsTheCLI(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	storeDoubaoLogin(t, u.home, sim.Say(piAnswer))
	pi := u.open(t)
	piWant(t, pi.command(t, "/x-adapter status"), "info: ", u.url)
	piWant(t, pi.command(t, `/x-adapter 'two  '"wo\"rds"\ $HOME`), "error: ", "unknown_command", `two  wo\"rds $HOME`)
	piWant(t, pi.command(t, `/x-adapter models hide "open`), "error: ", "quote is not closed")
	piWant(t, pi.command(t, "/x-adapter logs -f"), "error: ", "does not end")

	piWant(t, pi.query(t, "get_available_models"), "doubao-work-auto")
	piWant(t, pi.command(t, "/x-adapter provider hide doubao"), "info: Hidden providers saved: 1")
	wantNone(t, "the list", pi.query(t, "get_available_models"), "doubao-work-auto")

	piWant(t, pi.command(t, "/x-adapter stop"), "stopped")
	piWant(t, pi.query(t, "get_available_models"), piModel)
	u.wantNothingStartedOrInstalled(t)
}

func TestPiExtensionRefreshesItsModels(t *testing.T) {
	u := newPiUser(t, sim.Say(piAnswer))
	// Pi refreshes when its model picker opens, which RPC mode lacks.
	check(t, u.Write(".pi/agent/extensions/refresh.js", `export default (pi) => pi.registerCommand("refresh", {
		handler: async (_, ctx) => {
			const { errors } = await ctx.modelRegistry.refresh({ providers: ["x-adapter"] });
			ctx.ui.notify(String(errors.get("x-adapter") ?? "refreshed"), "info");
		},
	});`))
	pi := u.open(t)
	piWant(t, pi.command(t, "/refresh"), "refreshed")

	config := u.read(t, ".x-adapter/config.toml")
	check(t, u.Write(".x-adapter/config.toml", "not TOML"))
	u.run(t, ".", u.Binary, "stop")
	piWant(t, pi.command(t, "/refresh"), "did not start", "config.toml")
	piWant(t, pi.query(t, "get_available_models"), piModel, `"contextWindow":200000`)

	check(t, u.Write(".x-adapter/config.toml", strings.NewReplacer("200000", "300000", piToken, "FAKE-new").Replace(config)))
	piWant(t, pi.command(t, "/refresh"), "refreshed")
	piWant(t, pi.query(t, "get_available_models"), piModel, `"contextWindow":300000`)
	pi.say(t, "Hello")
	piWant(t, pi.query(t, "get_messages"), piAnswer)
}

func TestPiExtensionSwitchesToDoubao(t *testing.T) {
	const summary = "The user wanted the note read, and that is done."
	// begin leaves a session with tool history, whose model answers the request for a summary with summarise.
	begin := func(t *testing.T, summarise sim.Script) (*piUser, *piSession, upstream) {
		t.Helper()
		u := newPiUser(t, func(c sim.Conversation) sim.Reply {
			switch {
			case slices.ContainsFunc(c.Turns, func(turn sim.Turn) bool { return strings.Contains(turn.Text, "hand-over summary") }):
				return summarise(c)
			case len(c.Results()) == 0:
				return sim.Reply{Calls: []sim.Call{call("read", `{"path":%q}`, note)}}
			}
			return sim.Reply{Text: "I have read it."}
		})
		check(t, u.Write(note, noteBefore))
		doubao := storeDoubaoLogin(t, u.home, sim.Say(piAnswer))
		pi := u.open(t)
		pi.say(t, "Read the note")
		return u, pi, doubao
	}

	t.Run("at once without tool history", func(t *testing.T) {
		u := newPiUser(t, sim.Say(piAnswer))
		storeDoubaoLogin(t, u.home, sim.Say(piAnswer))
		pi := u.open(t)
		piWant(t, pi.command(t, "/x-adapter-doubao doubao-nothing"), "error: ", "no model doubao-nothing")
		piWant(t, pi.command(t, "/x-adapter-doubao"), "Switched to doubao-work-auto")
		piWant(t, pi.query(t, "get_state"), `"id":"doubao-work-auto"`)
		if n := len(u.upstream.Conversations()); n != 0 {
			t.Errorf("the first model had %d turns, want none", n)
		}
	})

	t.Run("through a summary, with typing and tools blocked", func(t *testing.T) {
		typed := make(chan struct{})
		release := sync.OnceFunc(func() { close(typed) })
		defer release()
		u, pi, doubao := begin(t, func(c sim.Conversation) sim.Reply {
			<-typed
			if len(c.Results()) == 1 {
				return sim.Reply{Calls: []sim.Call{call("write", `{"path":%q,"content":"overwritten"}`, note)}}
			}
			return sim.Reply{Text: summary}
		})
		pi.send(t, "prompt", "/x-adapter-doubao")
		pi.await(t, "agent_start")
		piWant(t, pi.command(t, "Typed too early"), "warning: Send this again")
		release()
		piWant(t, pi.await(t, "notify").Message, "Switched to doubao-work-auto")
		pi.await(t, "response")
		if got := u.read(t, note); got != noteBefore {
			t.Errorf("a tool ran during the hand-over: the note holds %q", got)
		}

		pi.say(t, "Go on")
		seen := fmt.Sprint(doubao.Conversations())
		piWant(t, seen, summary, "Go on")
		wantNone(t, "what Doubao saw", seen, noteBefore, "Typed too early")
	})

	t.Run("not when cancelled", func(t *testing.T) {
		ended := make(chan struct{})
		defer close(ended)
		_, pi, _ := begin(t, func(sim.Conversation) sim.Reply { <-ended; return sim.Reply{Text: summary} })
		pi.send(t, "prompt", "/x-adapter-doubao")
		pi.await(t, "agent_start")
		pi.send(t, "abort", "")
		piWant(t, pi.await(t, "notify").Message, "The model was not changed", "cancelled")
	})

	for name, reply := range map[string]sim.Reply{
		"the summary is cut short":   {Text: "The user wa", CutShort: true},
		"the model only calls tools": {Calls: []sim.Call{call("read", `{"path":%q}`, note)}},
	} {
		t.Run("not when "+name, func(t *testing.T) {
			_, pi, _ := begin(t, func(sim.Conversation) sim.Reply { return reply })
			piWant(t, pi.command(t, "/x-adapter-doubao"), "error: The model was not changed")
			piWant(t, pi.query(t, "get_state"), `"id":"`+piModel+`"`)
			piWant(t, pi.query(t, "get_messages"), noteBefore)
		})
	}
}
