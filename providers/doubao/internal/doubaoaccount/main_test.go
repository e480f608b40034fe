package doubaoaccount_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	sampleCookie   = "sessionid=FAKE-SESSION; sid_tt=FAKE-SESSION; ttwid=FAKE%7CTTWID"
	sampleIdentity = "e7757eae13b24eb6"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

// handled answers in memory, so that a test can run on synctest's clock.
type handled http.HandlerFunc

func (h handled) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	h(reply, r)
	return reply.Result(), r.Context().Err()
}

func newAccount(t *testing.T, settings doubaoaccount.Settings, site http.HandlerFunc) *doubaoaccount.Account {
	t.Helper()
	return must(doubaoaccount.New(settings, t.TempDir(), &http.Client{Transport: handled(site)}))
}

func store(t *testing.T, account *doubaoaccount.Account, content string) {
	t.Helper()
	if err := privatefile.Write(account.Path(), []byte(content)); err != nil {
		t.Fatal(err)
	}
}

// signedIn returns a client with the sample login.
func signedIn(t *testing.T, site http.HandlerFunc) *doubaoaccount.Client {
	t.Helper()
	account := newAccount(t, doubaoaccount.Defaults(), site)
	store(t, account, sample("config.json"))
	return must(account.Client())
}

func answering(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// wantError also holds err to the package's promise: a remedy, and no cookie.
func wantError(t *testing.T, err error, code string, status int) providers.Error {
	t.Helper()
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok || failure.Code != code || failure.HTTPStatus() != status || failure.Hint == "" {
		t.Fatalf("got %#v, want %s (%d) with a remedy", err, code, status)
	}
	if text := failure.Explain(); strings.Contains(text, "FAKE-SESSION") || strings.Contains(text, "TTWID") {
		t.Errorf("a cookie is in %q", text)
	}
	return *failure
}

func wantJSON(t *testing.T, got, want []byte) {
	t.Helper()
	a, b := jsonx.Value(got).Clone(), jsonx.Value(want).Clone()
	if a.Canonicalize() != nil || b.Canonicalize() != nil || string(a) != string(b) {
		t.Errorf("got  %s\nwant %s", a, b)
	}
}
