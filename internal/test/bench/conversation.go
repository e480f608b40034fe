package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// A conversation is a request in no particular protocol.
type conversation struct {
	messages []message
	tools    []tool
}

type message struct {
	role, text string
	calls      []call // assistant only
	answers    string // tool only: the id of the call
}

type call struct{ id, name, args string }

type tool struct {
	name, description string
	schema            json.RawMessage
}

// markerSlot stands where the marker goes.
const markerSlot = "@@marker@@"

// digest covers every text, call, result and tool, in order. It ignores what a
// correct translation may change: JSON spelling, key order, the spelling of
// call ids, and whether an assistant's text and calls share a message.
func (c conversation) digest() string {
	h := sha256.New()
	add := func(parts ...string) {
		for _, p := range parts {
			_, _ = fmt.Fprintf(h, "%d:%s", len(p), p)
		}
	}
	callNumber := map[string]int{}
	for _, m := range c.messages {
		if m.role == "tool" {
			add("result", fmt.Sprint(callNumber[m.answers]), m.text)
		} else if m.text != "" {
			add(m.role, m.text)
		}
		for _, k := range m.calls {
			callNumber[k.id] = len(callNumber) + 1
			add("call", k.name, canonical([]byte(k.args)))
		}
	}
	for _, t := range c.tools {
		add("tool", t.name, t.description, canonical(t.schema))
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}

func canonical(raw []byte) string {
	var v any
	if json.Unmarshal(raw, &v) != nil {
		return string(raw)
	}
	return string(marshal(v))
}

// marshal writes JSON as clients do: compact, with <, > and & left alone.
func marshal(v any) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err) // only the benchmark's own values are encoded
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}
