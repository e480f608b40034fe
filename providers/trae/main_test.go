package trae

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const sampleCache = "8516733b7ede3295e7c7a43d.models.json"

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := privatefile.Write(path, []byte(content)); err != nil {
		t.Fatal(err)
	}
}

func compact(text string) string { return string(jsonx.Marshal(jsonx.Value(text))) }

// openIn opens the provider as the gateway does, on a data directory and a network.
func openIn(t testing.TB, dir string, client *http.Client, changes ...func(*settings)) *provider {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	set := Factory().Defaults().(*settings)
	for _, change := range changes {
		change(set)
	}
	state := &providers.State{}
	t.Cleanup(func() { _ = state.Close() })
	opened, err := Factory().Open(providers.Env{
		ID: "trae", DataDir: dir, Log: slog.New(slog.DiscardHandler), HTTP: client, State: state, Observe: func(providers.Observation) {},
	}, set)
	if err != nil {
		t.Fatal(err)
	}
	return opened.(*provider)
}

// stub is a network in memory, for exact bytes and for fake time.
type stub func(*http.Request) (*http.Response, error)

func (s stub) RoundTrip(req *http.Request) (*http.Response, error) { return s(req) }

func answer(status int, body string, header ...string) (*http.Response, error) {
	resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for i := 0; i < len(header); i += 2 {
		resp.Header.Set(header[i], header[i+1])
	}
	return resp, nil
}

func always(status int, body string, header ...string) stub {
	return func(*http.Request) (*http.Response, error) { return answer(status, body, header...) }
}

// renewing answers every exchange of a refresh token, and leaves the rest to network.
func renewing(network stub) stub {
	issued := 0
	return func(req *http.Request) (*http.Response, error) {
		if !strings.HasSuffix(req.URL.Path, "/ExchangeToken") {
			return network(req)
		}
		issued++
		return answer(200, fmt.Sprintf(`{"Token":"renewed-access-%d","RefreshToken":"renewed-refresh-%[1]d"}`, issued))
	}
}

// signedIn returns a provider with the sample account in the Global realm.
func signedIn(t testing.TB, network stub, changes ...func(*settings)) *provider {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "trae/global/auth.json"), sample(t, "auth.json"))
	return openIn(t, dir, &http.Client{Transport: network}, changes...)
}

func globalModels(t testing.TB, p *provider) (providers.Catalog, error) {
	return p.Models(t.Context(), providers.CatalogQuery{Realm: "global"})
}

// sampleModels returns a model that has everything, and one that has nothing.
func sampleModels(t testing.TB) (pro, lite providers.Model) {
	t.Helper()
	catalog, err := globalModels(t, signedIn(t, always(200, sample(t, "catalog.json"))))
	if err != nil {
		t.Fatal(err)
	}
	return catalog.Models[0], catalog.Models[1]
}

func says(role providers.Role, text string) providers.Message {
	return providers.Message{Role: role, Parts: []providers.Part{{Kind: providers.TextPart, Text: text}}}
}

func hello(model providers.Model) *providers.Request {
	return &providers.Request{Model: model, Messages: []providers.Message{says(providers.User, "hello")}}
}

type call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// outcome is a whole stream.
type outcome struct {
	events          []providers.Event
	text, reasoning string
	calls           []call
	dropped         []string
	finish          providers.FinishReason
	usage           *providers.Usage
	failure         providers.Error
}

// collect also holds the stream to its contract: it ends with one finish or one error.
func collect(t testing.TB, stream iter.Seq2[providers.Event, error]) (got outcome) {
	t.Helper()
	for event, err := range stream {
		if got.finish != "" || got.failure.Code != "" {
			t.Fatalf("%+v, %v came after the end", event, err)
		}
		if err != nil {
			got.failure = *asFailure(t, err)
			continue
		}
		got.events = append(got.events, event)
		switch event.Kind {
		case providers.Dropped:
			got.dropped = append(got.dropped, event.Text)
		case providers.Text:
			got.text += event.Text
		case providers.Reasoning:
			got.reasoning += event.Text
		case providers.Call:
			got.calls = append(got.calls, call{ID: event.CallID, Name: event.Name})
		case providers.Arguments:
			got.calls[event.Index].Arguments += event.Text
		case providers.Finish:
			got.finish, got.usage = event.Reason, event.Usage
		}
	}
	if got.ending() == "" {
		t.Fatal("the stream ended in silence")
	}
	return got
}

// ending is the finish reason or the error code.
func (o outcome) ending() string { return cmp.Or(string(o.finish), o.failure.Code) }

func asFailure(t testing.TB, err error) *providers.Error {
	t.Helper()
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok {
		t.Fatalf("error = %v, want a *providers.Error", err)
	}
	return failure
}
