package binary

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

// Every prompt, argument and result of these tests holds "secret", which no log may.
const (
	weatherQuestion  = "How is the secret weather?"
	weatherArguments = `{"city":"secret 镇","id":9007199254740993}`
	weatherResult    = "A secret 21 °C."
)

var weatherCall = sim.Call{Name: "get-Weather", Arguments: weatherArguments}

// weatherModel calls the tool for each question when it can, and then quotes the result.
func weatherModel(c sim.Conversation) sim.Reply {
	switch last := c.Turns[len(c.Turns)-1]; {
	case last.Role == sim.Tool:
		return sim.Reply{Text: "The tool said: " + last.Text}
	case c.Offers(weatherCall.Name):
		return sim.Reply{Reasoning: "A secret thought.", Text: "Checking. ", Calls: []sim.Call{weatherCall}}
	}
	return sim.Reply{Text: "A secret answer."}
}

// bridgeFixture is the built gateway in front of a simulated Doubao. When the test
// ends, nothing may have been refused, left open or given away in a log.
type bridgeFixture struct {
	*home
	t       *testing.T
	doubao  *doubaosim.Server
	gateway *rig.Gateway
	// mayRefuse is part of the reason of a refusal that the test asks for.
	mayRefuse string
}

func newBridgeFixture(t *testing.T, env ...string) *bridgeFixture {
	t.Helper()
	w := &bridgeFixture{home: newHome(t), t: t, doubao: doubaosim.New(weatherModel)}
	server := httptest.NewServer(w.doubao)
	t.Cleanup(server.Close)
	t.Cleanup(w.doubao.Close)
	w.Env = slices.Concat(env, []string{"DOUBAO_BASE_URL=" + server.URL})
	w.write(t, doubaosim.ConfigFile, w.doubao.Account().Config())
	w.serve()
	t.Cleanup(w.audit)
	return w
}

func (w *bridgeFixture) serve() {
	w.t.Helper()
	gateway, err := w.Serve(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	w.gateway = gateway
}

func (w *bridgeFixture) shutDown() {
	w.t.Helper()
	if err := w.gateway.Stop(); err != nil {
		w.t.Errorf("stop the gateway: %v", err)
	}
}

func (w *bridgeFixture) audit() {
	defer func() {
		w.shutDown()
		w.wantNoSecret("the log", w.logs())
		for _, refusal := range w.doubao.Refusals() {
			if w.mayRefuse == "" || !strings.Contains(refusal, w.mayRefuse) {
				w.t.Errorf("Doubao refused %s", refusal)
			}
		}
		if w.t.Failed() {
			w.t.Logf("the gateway's log:\n%s", w.gateway.Log())
		}
	}()
	w.wantNoSecret("/metrics", getText(w.gateway.URL+"/metrics"))
	if !w.t.Failed() {
		w.awaitIdle()
	}
}

func (w *bridgeFixture) logs() string {
	files, _ := filepath.Glob(filepath.Join(w.Dir, ".x-adapter/logs/*"))
	printed, _ := filepath.Glob(filepath.Join(w.Dir, "serve-*.log"))
	var all strings.Builder
	for _, file := range append(files, printed...) {
		data, _ := os.ReadFile(file)
		all.Write(data)
	}
	return all.String()
}

func (w *bridgeFixture) wantNoSecret(place, text string) {
	if line := regexp.MustCompile(`.*(secret|FAKE-SESSION).*`).FindString(text); line != "" {
		w.t.Errorf("%s holds %s", place, line)
	}
}

// activeTurns is the value of the gauge, as text.
func (w *bridgeFixture) activeTurns() string {
	w.t.Helper()
	found := regexp.MustCompile(`(?m)^x_adapter_tool_turns_active\S* (\S+)$`).FindStringSubmatch(getText(w.gateway.URL + "/metrics"))
	if found == nil {
		w.t.Fatal("x_adapter_tool_turns_active is missing")
	}
	return found[1]
}

func (w *bridgeFixture) awaitIdle() {
	w.t.Helper()
	until(w.t, "every stream to Doubao is closed", func() bool { return w.doubao.OpenStreams() == 0 })
	until(w.t, "no tool turn is active", func() bool { return w.activeTurns() == "0" })
}

// results waits until Doubao has n answers to its calls, and returns all it has.
func (w *bridgeFixture) results(n int) []doubaosim.Result {
	w.t.Helper()
	until(w.t, "Doubao has its results", func() bool { return len(w.doubao.Results()) >= n })
	return w.doubao.Results()
}

func (w *bridgeFixture) wantRequests(path string, want int) {
	w.t.Helper()
	if got := len(w.doubao.Requests(path)); got != want {
		w.t.Errorf("%s was asked %d times, want %d", path, got, want)
	}
}

// latest returns the completion that began last.
func (w *bridgeFixture) latest() doubaosim.Completion {
	w.t.Helper()
	all := w.doubao.Completions()
	if len(all) == 0 {
		w.t.Fatal("Doubao has had no completion")
	}
	return all[len(all)-1]
}

// quoteResult makes a turn say the answer to a call.
func quoteResult(turn *doubaosim.Turn, p *doubaosim.Pending) {
	result, _ := turn.Await(p)
	turn.Say(result.Text)
}
