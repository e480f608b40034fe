package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/test/bench/pricing"
	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	claudeModel  = "claude-sonnet-4-5"
	claudeAnswer = "Done."
)

// claude is the upstream of one billed session, in Messages or in Chat Completions.
type claude struct {
	path string

	mu     sync.Mutex
	cache  pricing.Cache
	want   conversation
	billed float64
}

func (c *claude) expect(next conversation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.want = next
}

func (c *claude) total() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.billed
}

func (c *claude) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := c.charge(r); err != nil {
		sim.Status(http.StatusBadRequest, fmt.Sprintf(`{"type":"error","error":{"type":"invalid_request_error","message":%s}}`, marshal(err.Error())))(w, r)
		return
	}
	if c.path == chat().path {
		sim.Stream(roleChunk, deltaOpen+claudeAnswer+deltaClose, choiceOpen+`{},"finish_reason":"stop"}]}`+"\n\n", "data: [DONE]\n\n")(w, r)
		return
	}
	event := func(name, fields string) string {
		return fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fields)
	}
	sim.Stream(
		event("message_start", `,"message":{"id":"msg_bench","type":"message","role":"assistant","model":"`+claudeModel+`","content":[],"usage":{"input_tokens":1,"output_tokens":0}}`),
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`),
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`+claudeAnswer+`"}`),
		event("content_block_stop", `,"index":0`),
		event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}`),
		event("message_stop", ""),
	)(w, r)
}

func (c *claude) charge(r *http.Request) error {
	if r.URL.Path != c.path {
		return fmt.Errorf("the request came to %s, not to %s", r.URL.Path, c.path)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes))
	if err != nil {
		return err
	}
	prompt, err := pricing.Prompt(body)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.want.isIn(prompt); err != nil {
		return err
	}
	price, err := c.cache.Bill(prompt)
	c.billed += price
	return err
}

// isIn checks that the prompt has every tool, text, call and result, in order, so that no bill is low through a loss.
func (c conversation) isIn(prompt []pricing.Block) error {
	var texts []string
	for _, t := range c.tools {
		texts = append(texts, t.description)
	}
	for _, m := range c.messages {
		texts = append(texts, m.text)
		for _, k := range m.calls {
			texts = append(texts, k.name)
		}
	}
	for _, text := range texts {
		at := slices.IndexFunc(prompt, func(b pricing.Block) bool { return strings.Contains(b.Text, text) })
		if at < 0 {
			return fmt.Errorf("the prompt lacks %.40q", text)
		}
		prompt = prompt[at+1:]
	}
	return nil
}
