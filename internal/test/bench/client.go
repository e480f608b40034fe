package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	loopback       = "127.0.0.1"
	requestTimeout = time.Minute
)

func loopbackURL(port int) string { return "http://" + net.JoinHostPort(loopback, strconv.Itoa(port)) }

// A client speaks one protocol to one gateway.
type client struct {
	http        *http.Client
	origin, key string
	protocol    protocol
	run         int64
	seq         atomic.Int64
}

func newClient(origin, key string, p protocol) *client {
	return &client{origin: origin, key: key, protocol: p, run: time.Now().UnixNano(), http: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// next numbers a script for this client's next request.
func (c *client) next(s script) script {
	s.run, s.seq = c.run, c.seq.Add(1)
	return s
}

// open returns once the status is in. Any but 200 is an error, and a *refusal if
// it comes in an error envelope.
func (c *client) open(ctx context.Context, body *net.Buffers) (*reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.origin+c.protocol.path, body)
	if err != nil {
		return nil, err
	}
	for _, part := range *body {
		req.ContentLength += int64(len(part))
	}
	req.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	if c.protocol.name == "messages" {
		req.Header.Set("Anthropic-Version", "2023-06-01")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		return &reply{body: resp.Body}, nil
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	var envelope struct{ Error *refusal }
	if decode(text, &envelope) != nil || envelope.Error == nil || envelope.Error.Message == "" {
		return nil, fmt.Errorf("status %d: %.200q", resp.StatusCode, text)
	}
	envelope.Error.status, envelope.Error.retryAfter = resp.StatusCode, resp.Header.Get("Retry-After")
	return nil, envelope.Error
}

// ask makes one request, and reads a reply that ends as its protocol requires.
func (c *client) ask(ctx context.Context, body *net.Buffers, streamed bool) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := c.open(ctx, body)
	if err != nil {
		return answer{}, err
	}
	defer r.body.Close()
	if err := r.readAll(); err != nil {
		return answer{}, err
	}
	if streamed {
		return r.assemble(c.protocol)
	}
	return c.protocol.whole(r.raw)
}

// call asks the mock for a stream, and checks it against the script.
func (c *client) call(ctx context.Context, p payload, s script) (answer, error) {
	a, err := c.ask(ctx, p.with(c.next(s)), true)
	if err != nil {
		return a, err
	}
	return a, a.follows(s)
}

// begin opens a stream and reads as far as its first delta.
func (c *client) begin(ctx context.Context, p payload, s script) (*reply, error) {
	r, err := c.open(ctx, p.with(c.next(s)))
	if err != nil {
		return nil, err
	}
	if err := r.readFirstDelta(); err != nil {
		r.body.Close()
		return nil, err
	}
	return r, nil
}

// get reads a page, such as /health, that must have the status 200.
func (c *client) get(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.origin+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s has the status %d", path, resp.StatusCode)
	}
	return io.ReadAll(resp.Body)
}
