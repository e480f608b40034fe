package responsesapi

import (
	"net/url"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

// A signature is "responses:<item ID>:<encrypted_content>". For a model that shows its
// whole reasoning, as open models do, plainReasoning stands in place of the content.
const (
	signaturePrefix = "responses:"
	plainReasoning  = "plain"
)

func signature(itemID, content string) string {
	return signaturePrefix + url.QueryEscape(itemID) + ":" + content
}

// IsSignature reports whether a signature comes from this protocol.
func IsSignature(signature string) bool { return strings.HasPrefix(signature, signaturePrefix) }

// reasoningItem returns the item that a part was made from. Other reasoning cannot go upstream.
func reasoningItem(p *providers.Part) (thought item, ok bool) {
	escapedID, content, _ := strings.Cut(strings.TrimPrefix(p.Signature, signaturePrefix), ":")
	id, err := url.QueryUnescape(escapedID)
	if !IsSignature(p.Signature) || content == "" || err != nil {
		return item{}, false
	}
	thought = item{Type: "reasoning", ID: id, Summary: []part{}}
	if content == plainReasoning {
		thought.Content = []part{{Type: "reasoning_text", Text: &p.Text}}
		return thought, p.Text != ""
	}
	thought.Encrypted = content
	if p.Text != "" {
		thought.Summary = []part{{Type: "summary_text", Text: &p.Text}}
	}
	return thought, true
}

// Chat Completions has no place for a signature, and other clients may not ask for one.
// So the endpoint also remembers the reasoning before a reply's first call, by that call's ID.

// keptThought is one remembered reasoning item. Only plain reasoning needs its text.
type keptThought struct {
	Signature string `json:"signature"`
	Text      string `json:"text,omitzero"`
}

func thoughtsKey(model, callID string) endpoint.Key {
	return endpoint.Key{Kind: "reasoning_items", Model: model, ID: callID}
}

// callIDFor returns the ID of a call. The one that reasoning is kept under must come back unchanged, and be the only one.
func (r *reply) callIDFor(id string) string {
	if r.keptUnder != "" || len(r.thoughts) == 0 {
		return id
	}
	hasID := func(p providers.Part) bool { return p.CallID == id }
	inHistory := slices.ContainsFunc(r.req.Messages, func(m providers.Message) bool { return slices.ContainsFunc(m.Parts, hasID) })
	if id == "" || inHistory || r.client.Recall(thoughtsKey(r.req.Model.ID, id)) != nil {
		id = ids.NewCall()
	}
	r.keptUnder = id
	return id
}

// keepThoughts writes only encrypted reasoning to disk.
func (r *reply) keepThoughts() {
	if r.keptUnder == "" {
		return
	}
	var saved jsonx.Value
	encrypted := slices.DeleteFunc(slices.Clone(r.thoughts), func(thought keptThought) bool { return thought.Text != "" })
	if len(encrypted) > 0 {
		saved = jsonx.Marshal(encrypted)
	}
	r.client.Remember(thoughtsKey(r.req.Model.ID, r.keptUnder), jsonx.Marshal(r.thoughts), saved)
}

// withKeptReasoning returns req with the reasoning that its client could not keep.
func (c *Client) withKeptReasoning(req *providers.Request) *providers.Request {
	restored := *req
	restored.Messages = slices.Clone(req.Messages)
	for i := range restored.Messages {
		message := &restored.Messages[i]
		if thoughts := c.keptReasoning(req.Model.ID, message.Parts); thoughts != nil {
			others := slices.DeleteFunc(slices.Clone(message.Parts), func(p providers.Part) bool { return p.Kind == providers.ReasoningPart })
			message.Parts = slices.Concat(thoughts, others)
		}
	}
	return &restored
}

// keptReasoning returns nil for a message that has its own.
func (c *Client) keptReasoning(model string, parts []providers.Part) (reasoning []providers.Part) {
	if slices.ContainsFunc(parts, func(p providers.Part) bool { return IsSignature(p.Signature) }) {
		return nil
	}
	for i := range parts {
		if parts[i].Kind != providers.CallPart {
			continue
		}
		var thoughts []keptThought
		if kept := c.Recall(thoughtsKey(model, parts[i].CallID)); kept == nil || jsonx.Unmarshal(kept, &thoughts) != nil {
			continue
		}
		for _, thought := range thoughts {
			reasoning = append(reasoning, providers.Part{Kind: providers.ReasoningPart, Text: thought.Text, Signature: thought.Signature})
		}
	}
	return reasoning
}
