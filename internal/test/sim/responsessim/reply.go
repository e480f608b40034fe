package responsessim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

type object = map[string]any

// output returns the items of a reply. A script's call to a custom tool has the input as its Arguments.
func (s *Server) output(r *request, reply sim.Reply) []object {
	s.mu.Lock()
	defer s.mu.Unlock()
	items := []object{}
	add := func(prefix string, item object) object {
		s.issued++
		item["id"] = fmt.Sprintf("%s_sim%d", prefix, s.issued)
		items = append(items, item)
		return item
	}
	reasoningID := ""
	if reply.Reasoning != "" {
		item := add("rs", object{"type": "reasoning", "summary": []object{}})
		reasoningID = item["id"].(string)
		if r.Reasoning.Summary != "" {
			item["summary"] = []object{{"type": "summary_text", "text": reply.Reasoning}}
		}
		if slices.Contains(r.Include, "reasoning.encrypted_content") {
			item["encrypted_content"] = encrypt(reasoningID, reply.Reasoning)
		}
	}
	if reply.Text != "" {
		text := object{"type": "output_text", "text": reply.Text, "annotations": []object{}, "logprobs": []object{}}
		add("msg", object{"type": "message", "role": "assistant", "status": "completed", "content": []object{text}})
	}
	for _, call := range reply.Calls {
		callID := fmt.Sprintf("%s_%d", call.ID, s.issued) // no two conversations share one
		s.reasoningOf[callID] = reasoningID
		if r.declares("custom", call.Name) {
			add("ctc", object{"type": "custom_tool_call", "status": "completed", "call_id": callID, "name": call.Name, "input": call.Arguments})
		} else {
			add("fc", object{"type": "function_call", "status": "completed", "call_id": callID, "name": call.Name, "arguments": call.Arguments})
		}
	}
	if reply.CutShort && len(items) > 0 {
		items[len(items)-1]["status"] = "incomplete"
	}
	return items
}

func finished(reply sim.Reply, items []object) object {
	u := reply.Usage
	response := object{
		"id": "resp_sim", "object": "response", "created_at": 1, "model": Model, "store": false,
		"status": "completed", "error": nil, "incomplete_details": nil, "output": items,
		"usage": object{
			"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
			"input_tokens_details": object{"cached_tokens": u.Cached}, "output_tokens_details": object{"reasoning_tokens": u.Reasoning},
		},
	}
	if reply.CutShort {
		response["status"] = "incomplete"
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return response
}

func with(base, changes object) object {
	changed := maps.Clone(base)
	maps.Copy(changed, changes)
	return changed
}

type stream []string

func (s *stream) send(typ string, fields object) {
	event := with(fields, object{"type": typ, "sequence_number": len(*s)})
	*s = append(*s, "event: "+typ+"\ndata: "+sim.JSON(event)+"\n\n")
}

// events renders a response as a stream. As at OpenAI, no [DONE] follows.
func events(response object) []string {
	var s stream
	begun := object{"response": with(response, object{"status": "in_progress", "output": []object{}, "usage": nil, "incomplete_details": nil})}
	s.send("response.created", begun)
	s.send("response.in_progress", begun)
	for i, item := range response["output"].([]object) {
		s.sendItem(i, item)
	}
	s.send("response."+response["status"].(string), object{"response": response})
	return s
}

func (s *stream) sendItem(index int, item object) {
	place := object{"item_id": item["id"], "output_index": index}
	open := func(empty object) {
		s.send("response.output_item.added", object{"output_index": index, "item": with(item, empty)})
	}
	switch item["type"] {
	case "reasoning":
		open(object{"summary": []object{}, "encrypted_content": "gAAAAAunfinished"})
		for i, part := range item["summary"].([]object) {
			s.sendPart("response.reasoning_summary_part", "response.reasoning_summary_text", with(place, object{"summary_index": i}), part)
		}
	case "message":
		open(object{"content": []object{}, "status": "in_progress"})
		for i, part := range item["content"].([]object) {
			s.sendPart("response.content_part", "response.output_text", with(place, object{"content_index": i}), part)
		}
	case "function_call":
		open(object{"arguments": "", "status": "in_progress"})
		s.sendValue("response.function_call_arguments", place, "arguments", item)
	case "custom_tool_call":
		open(object{"input": "", "status": "in_progress"})
		s.sendValue("response.custom_tool_call_input", place, "input", item)
	}
	s.send("response.output_item.done", object{"output_index": index, "item": item})
}

func (s *stream) sendPart(partEvents, textEvents string, place, part object) {
	s.send(partEvents+".added", with(place, object{"part": with(part, object{"text": ""})}))
	s.sendValue(textEvents, place, "text", part)
	s.send(partEvents+".done", with(place, object{"part": part}))
}

// sendValue sends one field of holder in deltas, and then whole.
func (s *stream) sendValue(prefix string, place object, field string, holder object) {
	for _, delta := range sim.Deltas(holder[field].(string)) {
		s.send(prefix+".delta", with(place, object{"delta": delta}))
	}
	s.send(prefix+".done", with(place, object{field: holder[field]}))
}
