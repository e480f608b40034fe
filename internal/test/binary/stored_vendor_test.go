package binary

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// vendorHost is the same in every run, since what is stored about an endpoint holds only for
// its address. The relay's server plays it, as the proxy for plain HTTP.
const vendorHost = "vendor.test"

// storedVendor is an endpoint that has a price list, teaches an adjustment, and makes a signed call.
type storedVendor struct {
	mu    sync.Mutex
	down  []string // paths
	chats []string
}

func (v *storedVendor) ServeHTTP(out http.ResponseWriter, req *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case slices.Contains(v.down, req.URL.Path):
		out.WriteHeader(http.StatusServiceUnavailable)
	case req.URL.Path == "/api.json":
		_, _ = io.WriteString(out, `{"vendor":{"models":{"m":{"cost":{"input":1.25,"output":7.5}}}}}`)
	case req.URL.Path == "/v1/models":
		_, _ = io.WriteString(out, `{"data":[{"id":"m"}]}`)
	default:
		v.chat(out, req)
	}
}

func (v *storedVendor) chat(out http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	v.chats = append(v.chats, string(body))
	if strings.Contains(string(body), "stream_options") {
		http.Error(out, `{"error":{"message":"Unrecognized request argument supplied: stream_options"}}`, http.StatusBadRequest)
		return
	}
	const call = `{"id":"call_1","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":"FAKE-signature"}}}`
	_, _ = io.WriteString(out, `{"choices":[{"message":{"tool_calls":[`+call+`]},"finish_reason":"tool_calls"}]}`)
}

func (v *storedVendor) takeDown(path string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.down = append(v.down, path)
}

func (v *storedVendor) received() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.chats)
}

// The chat can only go by the saved list. It must be adjusted at the first try, and carry the call's signature.
func (w *storedFixture) usesWhatTheVendorTaught([]string) {
	w.vendor.takeDown("/v1/models")
	reply := w.start().send(w.t.Context(), http.MethodPost, "/v1/chat/completions", `{"model":"vendor-m","messages":[
		{"role":"user","content":"hi"},
		{"role":"assistant","tool_calls":[{"id":"call_1","type":"function","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"call_1","content":"done"}]}`)
	chats := w.vendor.received()
	if reply.status != http.StatusOK || len(chats) != 1 {
		w.t.Fatalf("got %+v after the requests %q, want 200 after one", reply, chats)
	}
	wantText(w.t, chats[0], "FAKE-signature")
}

func (w *storedFixture) usesPrices([]string) {
	w.vendor.takeDown("/api.json")
	wantText(w.t, w.ok("models", "--json"), "1.25", "7.5")
}

func (w *storedFixture) usesProviderStates(names []string) {
	stored := member(w.t, w.fixture[names[0]], "state", "vendor", "finding")
	listing := leaves(w.t, w.ok("provider", "list"))
	for pointer, id := range listing {
		if row, isID := strings.CutSuffix(pointer, "/provider"); isID && id == "vendor" {
			for field, want := range leaves(w.t, stored) {
				if got := listing[row+"/state"+field]; got != want {
					w.t.Errorf("the state's %s is %q, and was stored as %q", field, got, want)
				}
			}
			return
		}
	}
	w.t.Error("the vendor is not listed")
}

func (w *storedFixture) usesCapture(names []string) {
	wantWhole(w.t, w.ok("inspect", "last"), w.fixture[names[0]], "")
}

func (w *storedFixture) usesDailyTotals([]string) {
	logs, err := filepath.Glob(w.path(".x-adapter/logs/*.jsonl"))
	mustWork(w.t, err)
	want := w.sumOfLog(w.home.read(w.t, strings.TrimPrefix(logs[0], w.home.Dir)))
	mustWork(w.t, os.Remove(logs[0]))
	total := member(w.t, w.ok("usage"), "total")
	wantWhole(w.t, total, want, "")
	if cost := parse[float64](w.t, member(w.t, total, "costUSD")); cost <= 0 {
		w.t.Errorf("the cost is %v", cost)
	}
}

// The relay refuses any other key. Only a key file that `provider add` made goes with its provider.
func (w *storedFixture) usesAddedKey(names []string) {
	w.ok("provider", "test", "added")
	w.ok("provider", "remove", "added")
	if _, err := os.Stat(w.path(names[0])); !os.IsNotExist(err) {
		w.t.Errorf("%s outlived its provider: %v", names[0], err)
	}
}
