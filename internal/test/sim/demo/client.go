package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// protocol is just enough of a client for one question and one tool.
type protocol struct {
	name, path string
	// body is the request. Its %s takes the items that follow the question.
	body string
	// history returns those items: the call, and its result.
	history func(sim.Call) string
	// read adds the data of one event to the reply.
	read func(r *reply, data []byte) error
}

// reply gathers a streamed turn, and shows each piece as it arrives.
type reply struct {
	out             *screen
	reasoning, text string
	call            sim.Call
	events, tokens  int
	finished        bool
}

func (r *reply) addReasoning(delta string) {
	r.reasoning += delta
	r.out.stream("thinking", delta)
}

func (r *reply) addText(delta string) {
	r.text += delta
	r.out.stream("answer", delta)
}

func (r *reply) openCall(id, name string) {
	r.call.ID, r.call.Name = id, name
	r.out.stream("call", name+" ")
}

func (r *reply) addArguments(delta string) {
	r.call.Arguments += delta
	r.out.stream("call", delta)
}

func (p protocol) ask(ctx context.Context, out *screen, gateway, history string) (*reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, gateway+p.path, strings.NewReader(fmt.Sprintf(p.body, history)))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(resp.Body)
		return nil, fmt.Errorf("%s: %s", resp.Status, body)
	}

	r := &reply{out: out}
	defer out.endStream()
	var last string
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		data, ok := strings.CutPrefix(lines.Text(), "data: ")
		if !ok || data == "[DONE]" {
			continue
		}
		r.events++
		last = data
		if err := p.read(r, []byte(data)); err != nil {
			return nil, fmt.Errorf("event %s: %w", data, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if !r.finished {
		return nil, fmt.Errorf("the stream ended unfinished, after %q", last)
	}
	return r, nil
}
