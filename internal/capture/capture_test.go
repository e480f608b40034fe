package capture

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/redact"
)

const key = "sk-FAKE-0123456789-ABCDEFGHIJ"

type fixture struct {
	*Recorder
	t *testing.T
}

// newFixture has a capture running.
func newFixture(t *testing.T) fixture {
	f := fixture{NewRecorder(Store{Dir: t.TempDir()}, slog.New(slog.DiscardHandler)), t}
	t.Cleanup(f.Close)
	f.check(f.Start(time.Hour))
	return f
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) begin() (context.Context, *Recording) {
	return Begin(With(f.t.Context(), f.Recorder), idPrefix+ids.New(), httptest.NewRequest(http.MethodPost, "/v1/messages", nil))
}

func (f fixture) end(r *Recording) *Exchange {
	f.t.Helper()
	r.End(Outcome{}, &redact.Set{})
	f.Flush(f.t.Context())
	e, err := f.store.Read(r.id)
	f.check(err)
	return e
}

// open makes a call with the key, and returns the body of its reply.
func (f fixture) open(ctx context.Context, body string, reply io.Reader, encoding string) io.Reader {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://upstream.example/chat", strings.NewReader(body))
	f.check(err)
	req.Header.Set("X-Custom", key)
	resp, err := RoundTrip(req, func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Encoding": {encoding}}, Body: io.NopCloser(reply)}, nil
	})
	f.check(err)
	return resp.Body
}

func (f fixture) call(ctx context.Context, body, reply, encoding string) {
	f.t.Helper()
	got, err := io.ReadAll(f.open(ctx, body, strings.NewReader(reply), encoding))
	if err != nil || string(got) != reply {
		f.t.Fatalf("the provider read %d bytes of %d: %v", len(got), len(reply), err)
	}
}

func (f fixture) saved() []string {
	f.Flush(f.t.Context())
	saved, err := f.store.IDs()
	f.check(err)
	return saved
}

func TestOffAllocatesNothing(t *testing.T) {
	f := newFixture(t)
	ctx := With(t.Context(), f.Recorder)
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)
	resp, body, secrets := &http.Response{}, []byte("body"), []string{key}
	send := func(*http.Request) (*http.Response, error) { return resp, nil }
	request := func() {
		ctx, r := Begin(ctx, "xa_1", req)
		r.Received(body)
		r.Attempt("model")
		Hide(Without(ctx), secrets)
		turn := NewTurn(ctx)
		leave := turn.Join(turn.Context(ctx))
		_, _ = RoundTrip(req, send)
		leave()
		r.SentHeader(http.StatusOK, req.Header)
		_, _ = r.Tee(io.Discard).Write(body)
		r.SentMessage(body)
	}
	if testing.AllocsPerRun(1, request) == 0 {
		t.Fatal("a running capture allocates nothing, so this test measures nothing")
	}
	f.Stop()
	if got := testing.AllocsPerRun(100, request); got != 0 {
		t.Errorf("%v allocations for each request", got)
	}
}

func TestACaptureEndsByEitherClock(t *testing.T) {
	f := newFixture(t)
	past, future := time.Now(), time.Now().Add(time.Hour)
	for name, end := range map[string]*deadline{
		"after a sleep":           {monotonic: future, wall: past.Round(0)},
		"with the clock set back": {monotonic: past, wall: future.Round(0)},
	} {
		f.until.Store(end)
		if _, r := f.begin(); r != nil || f.State() != nil {
			t.Errorf("it still runs %s", name)
		}
	}
	if f.Start(MaxDuration+time.Second) == nil || f.State() != nil {
		t.Error("a capture began that is longer than the maximum")
	}
}

func TestAnIdleGatewayDeletesACaptureAfterADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		_, r := f.begin()
		f.end(r)
		time.Sleep(keepFor - 2*sweepEvery)
		if len(f.saved()) != 1 || f.State() != nil {
			t.Errorf("before the day is over: %v, %v", f.saved(), f.State())
		}
		time.Sleep(3 * sweepEvery)
		if left := f.saved(); len(left) != 0 {
			t.Errorf("after a day: %v", left)
		}
	})
}

func TestTheOldestMakeRoom(t *testing.T) {
	f := newFixture(t)
	f.Flush(t.Context())
	for i, name := range []string{"xa_new.json", "xa_middle.json", "xa_old.json", ".xa_crashed.json123", "notes.txt"} {
		path := filepath.Join(f.Dir(), name)
		f.check(os.WriteFile(path, nil, 0o600))
		f.check(os.Truncate(path, maxTotalBytes*2/5))
		f.check(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(i)*time.Minute)))
	}
	_, r := f.begin()
	f.end(r)
	entries, err := os.ReadDir(f.Dir())
	f.check(err)
	if got, want := f.saved(), []string{r.id, "xa_new", "xa_middle"}; !slices.Equal(got, want) || len(entries) != len(want)+1 {
		t.Errorf("left: %v", entries)
	}
}

func TestAnExchangeIsCappedAndKeepsTheEnds(t *testing.T) {
	f := newFixture(t)
	ctx, r := f.begin()
	long := "start" + strings.Repeat(" ", maxBodyBytes+2*tailBytes) + "end"
	for range 4 {
		f.call(ctx, long, long, "")
	}
	for i := range maxCalls {
		f.call(ctx, "", fmt.Sprint("refusal ", i), "")
	}
	e := f.end(r)
	first, last := e.Upstream[0].Request.Body, e.Upstream[len(e.Upstream)-1].Reply.Body
	if !strings.HasPrefix(first.Text, "start") || !strings.HasSuffix(first.Text, "end") || first.Bytes != int64(len(long)) || first.OmittedBytes < tailBytes {
		t.Errorf("the first body has %d bytes of %d, and omits %d", len(first.Text), first.Bytes, first.OmittedBytes)
	}
	if len(e.Upstream) != maxCalls || last.Text != fmt.Sprint("refusal ", maxCalls-1) || len(e.Notes) != 1 {
		t.Errorf("%d calls, of which the last is %q; notes: %q", len(e.Upstream), last.Text, e.Notes)
	}
	file, err := os.Stat(f.store.path(r.id))
	f.check(err)
	if file.Size() > maxExchangeBytes+1<<20 {
		t.Errorf("the file has %d bytes", file.Size())
	}
}

func TestAKeyIsFoundHoweverItComesBack(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, "bad key ", key)
	packer.Close()
	atCuts := strings.Repeat(" ", maxBodyBytes-12) + key + strings.Repeat(" ", tailBytes) + key + strings.Repeat(" ", tailBytes-12)

	for name, tt := range map[string]struct{ reply, encoding, want string }{
		"compressed":          {packed.String(), "gzip", "bad key <redacted>"},
		"in an unknown codec": {"\xff\xfe" + key[:12], "br", "[14 bytes were not captured]"},
		"in UTF-16":           {strings.Join(strings.Split("bad key "+key, ""), "\x00"), "", "bad key <redacted>"},
		"across both cuts":    {atCuts, "", fmt.Sprintf("[%d bytes were not captured]", len(atCuts)-maxBodyBytes-tailBytes+2*redact.PieceBytes)},
	} {
		f := newFixture(t)
		ctx, r := f.begin()
		f.call(ctx, "", tt.reply, tt.encoding)
		if got := strings.TrimSpace(f.end(r).Upstream[0].Reply.Body.Text); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, strings.Join(strings.Fields(got), " "), tt.want)
		}
	}
}

func TestACallThatFailsKeepsItsBodyAndItsCause(t *testing.T) {
	f := newFixture(t)
	ctx, r := f.begin()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://me:FAKE-pass@upstream.example/chat?api-version=1&sig=FAKE-sig", strings.NewReader("body"))
	f.check(err)
	_, err = RoundTrip(req, func(*http.Request) (*http.Response, error) { return nil, errors.New("no way with FAKE-pass") })
	call := f.end(r).Upstream[0]
	if err == nil || call.Reply != nil || call.Error != "no way with <redacted>" || call.Request.Body.Text != "body" ||
		call.Request.URL != "http://upstream.example/chat?api-version=1&sig=<redacted>" {
		t.Errorf("got %+v and %v", call, err)
	}
}

func TestATurnGivesEachRequestItsPart(t *testing.T) {
	f := newFixture(t)
	ctx, first := f.begin()
	turn := NewTurn(ctx)
	background := turn.Context(t.Context())
	leave := turn.Join(ctx)
	stream := f.open(background, "question", strings.NewReader("one two three "+key), "")
	read := func(n int64) { _, _ = io.CopyN(io.Discard, stream, n) }

	ctx, intruder := f.begin()
	turn.Join(ctx)()
	read(4)
	leave()
	if calls := f.end(intruder).Upstream; len(calls) != 0 {
		t.Errorf("a request that came meanwhile has %+v", calls)
	}
	if calls := f.end(first).Upstream; len(calls) != 1 || calls[0].Request.Body.Text != "question" || calls[0].Reply.Body.Text != "one " {
		t.Errorf("the first request has %+v", calls)
	}

	read(4) // while the tool runs
	ctx, second := f.begin()
	leave = turn.Join(ctx)
	read(100)
	leave()
	if calls := f.end(second).Upstream; len(calls) != 1 || !calls[0].Continued || calls[0].Reply.Body.Text != "two three <redacted>" {
		t.Errorf("the second request has %+v", calls)
	}
}

func TestWhatIsRunningIsSavedAfterAStopButNotAfterADiscard(t *testing.T) {
	f := newFixture(t)
	_, discarded := f.begin()
	f.Discard()
	_, kept := f.begin()
	f.Stop()
	discarded.End(Outcome{}, &redact.Set{})
	kept.End(Outcome{}, &redact.Set{})
	if got := f.saved(); !slices.Equal(got, []string{kept.id}) {
		t.Errorf("saved: %v", got)
	}
}

func TestTooManyAtOnceAreLeftOutAndReported(t *testing.T) {
	f := newFixture(t)
	var last *Recording
	for range maxRecordings {
		_, last = f.begin()
	}
	if _, extra := f.begin(); extra != nil || f.State().Error == "" {
		t.Errorf("one more was recorded, or the state is %+v", f.State())
	}
	f.end(last)
	if _, next := f.begin(); next == nil {
		t.Error("the place of an exchange that has ended is not free")
	}
}
