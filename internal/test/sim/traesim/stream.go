package traesim

import (
	"fmt"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// Event frames one event of a chat stream, for sim.Stream, sim.Hang or sim.Cut.
func Event(name, data string) string {
	return "event:" + name + "\ndata:" + data + "\n\n"
}

// SetQueue makes each later chat pass through these positions of a queue before its reply.
func (s *Server) SetQueue(positions ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = slices.Clone(positions)
}

func (s *Server) queuePositions() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue
}

type output struct {
	Text      string     `json:"response"`
	Reasoning string     `json:"reasoning_content"`
	Calls     []toolCall `json:"tool_calls"`
}

type tokenUsage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Reasoning  int `json:"reasoning_tokens,omitempty"`
	CacheRead  int `json:"cache_read_input_tokens,omitempty"`
}

// events renders a reply with Trae's habits: progress events first, tiny
// deltas, the reasoning repeated at the end, and "stop" even after a call.
func events(session string, queue []int, reply sim.Reply) []string {
	var stream []string
	add := func(name string, data any) {
		stream = append(stream, fmt.Sprintf("id:%d\n", len(stream)+1)+Event(name, sim.JSON(data)))
	}
	if len(queue) > 0 {
		add("queue_begin", map[string]string{"queue_id": "q1"})
		for _, position := range queue {
			add("request_wait_in_queue", map[string]int{"position": position})
		}
		add("queue_end", struct{}{})
	}
	add("metadata", map[string]string{"model": "", "session_id": session})
	add("timing_cost", map[string]string{"name": "llm_raw_chat_v2"})
	add("output", output{})
	for _, delta := range sim.Deltas(reply.Reasoning) {
		add("output", output{Reasoning: delta})
	}
	for _, delta := range sim.Deltas(reply.Text) {
		add("output", output{Text: delta})
	}
	for i, call := range reply.Calls {
		add("output", output{Calls: []toolCall{{Index: &i, ID: call.ID, Type: "function", Function: functionCall{Name: call.Name}}}})
		for _, delta := range sim.Deltas(call.Arguments) {
			add("output", output{Calls: []toolCall{{Index: &i, Function: functionCall{Arguments: delta}}}})
		}
	}
	if reply.Reasoning != "" {
		add("extra_info", map[string]string{"reasoning_content": reply.Reasoning})
	}
	u := reply.Usage
	add("token_usage", tokenUsage{u.Input, u.Output, u.Input + u.Output, u.Reasoning, u.Cached})
	finish := "stop"
	if reply.CutShort {
		finish = "length"
	}
	add("done", map[string]string{"finish_reason": finish})
	return stream
}
