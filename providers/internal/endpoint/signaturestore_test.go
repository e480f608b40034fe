package endpoint

import (
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// restarted opens an endpoint as a new process would.
func restarted(t *testing.T, dir, baseURL string) *Endpoint {
	t.Helper()
	settings := Defaults()
	settings.BaseURL = baseURL
	e, err := Open(providers.Env{ID: "e", DataDir: dir, Log: slog.New(slog.DiscardHandler)}, settings, "")
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestSignaturesOutliveTheProcess(t *testing.T) {
	const address = "http://127.0.0.1:1"
	dir := t.TempDir()
	sign := func(e *Endpoint, id string) {
		e.KeepSignature([]providers.Event{{Kind: providers.Call, CallID: id}}, jsonx.Value("{\n\"s\": \""+id+`"}`))
	}
	first := restarted(t, dir, address)
	sign(first, "a")
	first.Remember(Key{Kind: "k"}, jsonx.Value(`"readable"`), nil)
	sign(first, "b")
	path := first.signatureFile.path
	if err := appendTo(path, []byte(`{"version":1,"for":{"ho`)); err != nil {
		t.Fatal(err)
	}
	sign(restarted(t, dir, address), "c")

	third := restarted(t, dir, address)
	for _, id := range []string{"a", "b", "c"} {
		if got := string(third.Signature(id)); got != `{"s":"`+id+`"}` {
			t.Errorf("the signature of %s is %q", id, got)
		}
	}
	if got := restarted(t, dir, "http://127.0.0.1:2").Signature("a"); got != nil {
		t.Errorf("another host gets %s", got)
	}
	data, _ := os.ReadFile(path)
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm() != 0o600 || strings.Contains(string(data), "readable") {
		t.Errorf("the file is %v (%v), and holds %s", info, err, data)
	}
}

func TestTheOldestSignaturesAreEvicted(t *testing.T) {
	const count = 40
	dir := t.TempDir()
	e := restarted(t, dir, "http://127.0.0.1:1")
	large := jsonx.Value(`"` + strings.Repeat("x", maxSignatureBytes/8) + `"`)
	for i := range count {
		e.Remember(callKey(strconv.Itoa(i)), large, large)
	}
	e = restarted(t, dir, "http://127.0.0.1:1")
	if e.Signature(strconv.Itoa(count-1)) == nil || e.Signature(strconv.Itoa(count-9)) != nil {
		t.Error("the newest 8 MiB, and no more, should be kept")
	}
	if info, err := os.Stat(e.signatureFile.path); err != nil || info.Size() > 3*maxSignatureBytes {
		t.Errorf("the file is %v (%v)", info, err)
	}
}
