package upstream_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/builtin"
)

// failureOf returns how a declared provider of this type ends when it gets this reply.
func failureOf(t *testing.T, typ string, reply http.HandlerFunc) *providers.Error {
	t.Helper()
	server := httptest.NewServer(reply)
	defer server.Close()
	dir := t.TempDir()
	settings := "[providers.p]\ntype = '" + typ + "'\nbase_url = '" + server.URL + "'\napi_key = 'secret-key'"
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"X_ADAPTER_DATA_DIR": dir}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return env[name] }, Factories: builtin.Factories()})
	if err != nil {
		t.Fatal(err)
	}
	set, err := (&catalog.Host{Log: slog.New(slog.DiscardHandler)}).Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	hello := providers.Message{Role: providers.User, Parts: []providers.Part{{Kind: providers.TextPart, Text: "hello"}}}
	for _, err := range set.Entry("p").Stream(t.Context(), &providers.Request{Model: providers.Model{ID: "m"}, Messages: []providers.Message{hello}}) {
		if err != nil {
			return providers.AsError(err)
		}
	}
	return nil
}

func TestAReplyOfWhichNothingIsUnderstoodFailsWithItsShape(t *testing.T) {
	const jsonShape, streamShape = "status=200 content_type=application/json", "status=200 content_type=text/event-stream"
	whole := func(body string) http.HandlerFunc { return sim.Status(200, body, "Content-Type", "application/json") }
	for name, c := range map[string]struct {
		reply http.HandlerFunc
		shape string
	}{
		"no body":         {whole(""), jsonShape},
		"another object":  {whole(`{"output":"Hi"}`), jsonShape},
		"empty lists":     {whole(`{"choices":[],"content":[]}`), jsonShape},
		"unknown entries": {whole(`{"choices":[{"answer":"Hi"}],"content":[{"type":"answer","answer":"Hi"}]}`), jsonShape},
		"plain text":      {sim.Status(200, "Hi", "Content-Type", "text/secret-key"), "status=200 content_type=other"},
		"unknown events": {
			sim.Stream("event: out\ndata: {\"t\":\"H\"}\n\n", "event: out\ndata: {\"t\":\"i\"}\n\n", "event: secret-key\ndata: {}\n\n", "data: [DONE]\n\n"),
			streamShape + " events=out:2,?:1,nameless:1",
		},
		"an error event": {sim.Stream("event: error\ndata: {\"code\":4999}\n\n"), streamShape + " events=error:1 codes=4999"},
		"a refusal":      {sim.Status(400, `{"error":{"code":"1210"}}`, "Content-Type", "Application/JSON; charset=utf-8"), "status=400 content_type=application/json codes=1210"},
	} {
		for _, typ := range []string{"openai", "anthropic"} {
			if failure := failureOf(t, typ, c.reply); failure == nil || failure.Shape != c.shape {
				t.Errorf("%s from %s: got %#v, want the shape %s", name, typ, failure, c.shape)
			}
		}
	}
}

func TestAnEmptyReplyThatSaysSoIsNoFailure(t *testing.T) {
	for _, c := range []struct{ typ, body string }{
		{"openai", `{"choices":[{"message":{"content":""}}]}`},
		{"openai", `{"choices":[{"finish_reason":"content_filter"}]}`},
		{"anthropic", `{"content":[],"stop_reason":"end_turn"}`},
	} {
		if failure := failureOf(t, c.typ, sim.Status(200, c.body)); failure != nil {
			t.Errorf("%s: %v", c.body, failure)
		}
	}
}
