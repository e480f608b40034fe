package gateway_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/providers"
)

// upload is a request written by hand, so that a test decides when its body arrives.
type upload struct {
	t *testing.T
	net.Conn
	replies *bufio.Reader
}

// announce sends the head of a request whose body has this length.
func (r *rig) announce(method, path string, length int, headers ...string) upload {
	r.t.Helper()
	host := strings.TrimPrefix(r.url, "http://")
	dial := r.client.Transport.(*http.Transport).DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	conn, err := dial(r.t.Context(), "tcp", host)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = conn.Close() })
	u := upload{r.t, conn, bufio.NewReader(conn)}
	head := []string{method + " " + path + " HTTP/1.1", "Host: " + host, "Content-Type: application/json", fmt.Sprint("Content-Length: ", length)}
	u.send(strings.Join(append(head, headers...), "\r\n") + "\r\n\r\n")
	return u
}

func (u upload) send(text string) {
	u.t.Helper()
	if _, err := io.WriteString(u, text); err != nil {
		u.t.Fatalf("the upload was cut: %v", err)
	}
}

func (u upload) answer() answer {
	u.t.Helper()
	resp, err := http.ReadResponse(u.replies, nil)
	if err != nil {
		u.t.Fatal(err)
	}
	return answerOf(u.t, resp)
}

func (u upload) wantClosed() {
	u.t.Helper()
	if _, err := u.replies.ReadByte(); !errors.Is(err, io.EOF) {
		u.t.Errorf("the connection is not closed: %v", err)
	}
}

func answerOf(t *testing.T, resp *http.Response) answer {
	t.Helper()
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{resp.StatusCode, resp.Header, string(body)}
}

// meanwhile is do for when other requests are still running.
func (r *rig) meanwhile(method, path string, body io.Reader) answer {
	r.t.Helper()
	return answerOf(r.t, r.open(method, path, body))
}

// occupy starts a stream that runs until it is closed. Later requests are answered.
func (r *rig) occupy(p *fake, size int) io.Closer {
	r.t.Helper()
	p.play(hangs(text("a")))
	resp := r.open(http.MethodPost, chatPath, strings.NewReader(padded(hello(chatPath, "p-m", streamed), size)))
	r.t.Cleanup(func() { _ = resp.Body.Close() })
	if resp.StatusCode != http.StatusOK {
		r.t.Fatalf("the stream got %s", resp.Status)
	}
	p.play(says(text("ok"), finish))
	return resp.Body
}

func padded(body string, size int) string { return body + strings.Repeat(" ", max(size-len(body), 0)) }

// chunked hides a body's length from the HTTP client.
func chunked(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

func (a answer) wantBusy(t *testing.T, key string) {
	t.Helper()
	a.wantError(t, 429, "gateway_busy")
	if wantIn(t, a.body, "limits."+key); a.header.Get("Retry-After") != "1" || a.header.Get("X-Should-Retry") != "" {
		t.Errorf("the client is not told to come again: %v", a.header)
	}
}

func TestStreamsPastTheLimitAreToldToComeAgain(t *testing.T) {
	p := newFake("p")
	r := start(t, "[limits]\nmax_streams = 2", p)
	r.occupy(p, 0)
	r.occupy(p, 0)
	for _, path := range generationPaths {
		r.meanwhile(http.MethodPost, path, strings.NewReader(hello(path, "p-m"))).wantBusy(t, "max_streams")
	}
	if len(p.seen()) != 2 {
		t.Errorf("the upstream got %d requests, want 2", len(p.seen()))
	}
	r.meanwhile(http.MethodGet, "/health", nil).wantOK(t)
	r.meanwhile(http.MethodGet, "/v1/models", nil).wantOK(t)
	wantIn(t, r.meanwhile(http.MethodGet, "/metrics", nil).body, "x_adapter_active_streams 2", `x_adapter_provider_up{provider="p",realm=""} 1`)
}

func TestBytesPastTheLimitAreToldToComeAgain(t *testing.T) {
	p := newFake("p")
	r := start(t, "[limits]\nmax_held_bytes = 100_000", p)
	small := hello(chatPath, "p-m")
	r.post(chatPath, padded(small, 200_000)).wantOK(t) // alone, it has room
	p.play(says(text(strings.Repeat("long ", 10_000)), finish))
	previous := at(t, r.post(responsesPath, hello(responsesPath, "p-m")).wantOK(t).body, "id").(string)

	r.occupy(p, 60_000)
	for _, body := range []io.Reader{strings.NewReader(padded(small, 40_001)), chunked(padded(small, 40_001))} {
		r.meanwhile(http.MethodPost, chatPath, body).wantBusy(t, "max_held_bytes")
	}
	r.meanwhile(http.MethodGet, "/health", nil).wantOK(t)
	r.meanwhile(http.MethodGet, "/metrics", nil).wantOK(t)
	followUp := hello(responsesPath, "p-m", `"previous_response_id":"`+previous+`"`)
	r.meanwhile(http.MethodPost, responsesPath, strings.NewReader(followUp)).wantBusy(t, "max_held_bytes")
	r.meanwhile(http.MethodPost, chatPath, chunked(padded(small, 40_000))).wantOK(t)
}

func TestAClientThatReadsOnlyAfterItsUploadGetsTheRefusal(t *testing.T) {
	p := newFake("p")
	r := start(t, "[limits]\nmax_held_bytes = 1000\nmax_body_bytes = 20_000_000", p)
	r.occupy(p, 0)
	body := strings.Repeat(" ", 20_000_001) // more than sockets buffer
	for _, c := range []struct {
		path, body string
		status     int
		code       string
	}{
		{chatPath, body[1:], 429, "gateway_busy"},
		{chatPath, body, 413, "request_body_too_large"},
		{"/v1/nothing", body, 404, "not_found"},
	} {
		u := r.announce(http.MethodPost, c.path, len(c.body))
		u.send(c.body)
		u.answer().wantError(t, c.status, c.code)
	}
}

func TestARefusalDoesNotWaitForTheBodyNorForEver(t *testing.T) {
	for _, c := range []struct {
		name, header   string
		length, status int
		code           string
	}{
		{"busy", "Accept: */*", 100, 429, "gateway_busy"},
		{"busy, before leave to send", "Expect: 100-continue", 100, 429, "gateway_busy"},
		{"too large", "Accept: */*", 100 << 20, 413, "request_body_too_large"},
		{"guarded", "Sec-Fetch-Site: cross-site", 100, 403, "cross_site_request_forbidden"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newFake("p")
				r := startInMemory(t, "[server]\nread_timeout = '20s'\n[limits]\nmax_streams = 1", p)
				r.occupy(p, 0)
				u, began := r.announce(http.MethodPost, chatPath, c.length, c.header), time.Now()
				u.answer().wantError(t, c.status, c.code)
				answered := time.Since(began)
				if u.wantClosed(); answered != 0 || time.Since(began) < 20*time.Second || time.Since(began) > 21*time.Second {
					t.Errorf("answered after %v, and closed after %v", answered, time.Since(began))
				}
			})
		})
	}
}

func TestASlowBodyTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInMemory(t, "", newFake("p"))
		for _, path := range generationPaths {
			u, began := r.announce(http.MethodPost, path, 100), time.Now()
			for range 4 { // progress buys no time
				time.Sleep(7 * time.Second)
				u.send(" ")
				r.meanwhile(http.MethodGet, "/health", nil).wantOK(t)
				r.meanwhile(http.MethodGet, "/metrics", nil).wantOK(t)
			}
			got := u.answer()
			got.wantError(t, 408, "request_body_timeout")
			if u.wantClosed(); time.Since(began) != 30*time.Second || got.header.Get("X-Should-Retry") != "" {
				t.Errorf("%s: ended after %v with %v", path, time.Since(began), got.header)
			}
		}

		u, began := r.announce(http.MethodGet, "/health", 100), time.Now()
		if _, err := io.Copy(io.Discard, u); err != nil || time.Since(began) != 30*time.Second {
			t.Errorf("a body that no route reads ended after %v: %v", time.Since(began), err)
		}
	})
}

func TestAReplyOutlastsTheReadAndWriteTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInMemory(t, "", limited(0, 0, 0, func(ctx context.Context, emit func(providers.Event) bool) error {
			for range 300 {
				time.Sleep(700 * time.Millisecond)
				emit(text("a"))
			}
			time.Sleep(10 * time.Minute)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return says(text("the end"), finish)(ctx, emit)
		}))
		for _, path := range generationPaths {
			for _, body := range []string{hello(path, "p-m"), hello(path, "p-m", streamed)} {
				wantIn(t, r.post(path, body).wantOK(t).body, "the end")
				wantIn(t, r.do(http.MethodPost, path, chunked(body)).wantOK(t).body, "the end")
			}
		}
	})
}

func TestEveryEndingGivesItsShareBack(t *testing.T) {
	posts := func(path, body string, s script) func(*rig, *fake) {
		return func(r *rig, p *fake) { p.play(s); r.post(path, body) }
	}
	good, ok := hello(chatPath, "p-m"), says(text("ok"), finish)
	for name, end := range map[string]func(*rig, *fake){
		"served":           posts(chatPath, good, ok),
		"counted":          posts(messagesPath+"/count_tokens", good, ok),
		"not JSON":         posts(chatPath, "{", ok),
		"no such model":    posts(chatPath, hello(chatPath, "p-other"), ok),
		"upstream failure": posts(chatPath, hello(chatPath, "p-m", streamed), fails(io.ErrUnexpectedEOF, text("a"))),
		"panic":            posts(chatPath, good, func(context.Context, func(providers.Event) bool) error { panic("bug") }),
		"too large":        func(r *rig, _ *fake) { r.do(http.MethodPost, chatPath, chunked(padded(good, 9000))) },
		"upload given up":  func(r *rig, _ *fake) { _ = r.announce(http.MethodPost, chatPath, 100).Close() },
		"upload too slow":  func(r *rig, _ *fake) { r.announce(http.MethodPost, chatPath, 100).answer() },
		"hung up":          func(r *rig, p *fake) { _ = r.occupy(p, 0).Close() },
		"refused, and still uploading": func(r *rig, p *fake) {
			defer r.occupy(p, 0).Close()
			r.announce(http.MethodPost, chatPath, 8000).answer().wantBusy(r.t, "max_held_bytes")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newFake("p")
				r := startInMemory(t, "[limits]\nmax_streams = 2\nmax_held_bytes = 8000\nmax_body_bytes = 8000", p)
				end(r, p)
				time.Sleep(time.Second) // the server lingers on a connection that it closes early
				r.occupy(p, 4000)       // together they need every place and byte
				r.occupy(p, 4000)
				r.meanwhile(http.MethodPost, chatPath, strings.NewReader(good)).wantBusy(t, "max_streams")
			})
		})
	}
}

func TestShapesThatCostFarMoreThanTheirSizeAreRefused(t *testing.T) {
	list := func(item string, n int) string { return strings.Repeat(item+",", n) + item }
	p := newFake("p")
	r := start(t, "", p)
	for _, path := range generationPaths {
		for _, c := range []struct{ field, code string }{
			{`"tools":[{"name":"f","parameters":` + strings.Repeat(`{"items":`, 50_000) + "{}" + strings.Repeat("}", 50_000) + "}]", "nesting_too_deep"},
			{`"tools":[` + list("{}", wire.MaxObjects) + "]", "too_many_input_items"},
			{`"tools":[` + list("null", wire.MaxObjects) + "]", "too_many_input_items"},
			{`"stop":[` + list(`""`, wire.MaxValues) + "]", "too_many_input_items"},
			{list(`"a":0`, wire.MaxValues), "too_many_input_items"},
		} {
			r.post(path, hello(path, "p-m", c.field)).wantError(t, 400, c.code)
		}
	}
	inNamespace := func(length int) string {
		return hello(responsesPath, "p-m", `"tools":[{"type":"namespace","name":"`+strings.Repeat("n", length)+`","tools":[{"type":"function","name":"f"}]}]`)
	}
	r.post(responsesPath, inNamespace(257)).wantError(t, 400, "invalid_input")
	if len(p.seen()) > 0 {
		t.Error("the upstream was called")
	}
	r.post(responsesPath, inNamespace(256)).wantOK(t)
	r.post(chatPath, hello(chatPath, "p-m", `"note":"`+list(`\"{}`, wire.MaxValues)+`"`)).wantOK(t) // text is not counted
}

func TestReferencesCountWithAllThatTheyBringBack(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for name, output := range map[string]providers.Event{
		"text":    text(long),
		"name":    {Kind: providers.Call, CallID: "c", Name: long},
		"call ID": {Kind: providers.Call, CallID: long, Name: "f"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newFake("p")
			r := start(t, "[limits]\nmax_context_bytes = 100_000", p)
			p.play(says(output, finish))
			id := at(t, r.post(responsesPath, hello(responsesPath, "p-m")).wantOK(t).body, "output", 0, "id").(string)
			referring := func(times int) string {
				const user = `{"role":"user","content":"a"}`
				return `{"model":"p-m","input":[` + strings.Repeat(user+`,{"id":"`+id+`"},`, times) + user + "]}"
			}
			r.post(responsesPath, referring(9)).wantOK(t)
			r.post(responsesPath, referring(10)).wantError(t, 400, "context_too_large")
		})
	}
}

func TestManySmallPartsCountForTheirMemory(t *testing.T) {
	p := newFake("p")
	r := start(t, "[limits]\nmax_held_bytes = 100_000", p)
	r.occupy(p, 0)
	for _, field := range []string{
		`"messages":[` + strings.Repeat(`{"role":"user","content":"a"},`, 200) + `{"role":"user","content":"a"}]`,
		`"tools":[` + strings.Repeat(`{"name":"f"},`, 400) + `{"name":"f"}]`,
	} {
		r.meanwhile(http.MethodPost, chatPath, strings.NewReader(hello(chatPath, "p-m", field))).wantBusy(t, "max_held_bytes")
	}
}
