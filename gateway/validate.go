package gateway

import (
	"encoding/base64"
	"fmt"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// validate refuses what no model could serve, and what the user's limits forbid.
func validate(req *wire.Request, size contentSize, limits config.Limits) error {
	if err := checkOrphans(req); err != nil {
		return err
	}
	if req.ToolChoice.Mode == providers.ToolRequired && len(req.Tools) == 0 {
		return wire.Invalid("tool_choice", "demands a call, but the request has no tools")
	}

	largestSchema := 0
	for i := range req.Tools {
		largestSchema = max(largestSchema, len(req.Tools[i].Schema))
	}
	for _, check := range []struct {
		got, limit      int
		code, what, key string
	}{
		{len(req.Messages) - req.Preamble, limits.InputItems, "too_many_input_items", "messages", "max_input_items"},
		{size.bytes, limits.ContextBytes, "context_too_large", "bytes of conversation", "max_context_bytes"},
		{largestNewImage(req.Messages), limits.ImageBytes, "image_too_large", "bytes in one image", "max_image_bytes"},
		{len(req.Tools), limits.Tools, "too_many_tools", "tools", "max_tools"},
		{largestSchema, limits.ToolSchemaBytes, "tool_schema_too_large", "bytes in one tool's schema", "max_tool_schema_bytes"},
		{req.MetadataBytes, limits.MetadataBytes, "metadata_too_large", "bytes of metadata", "max_metadata_bytes"},
		{req.MaxOutputTokens, limits.OutputTokens, "max_output_tokens_too_large", "tokens as its output limit", "max_output_tokens"},
	} {
		if exceeds(check.got, check.limit) {
			refusal := wire.Refuse(check.code, "", fmt.Sprintf("the request has %d %s, and the limit is %d", check.got, check.what, check.limit))
			refusal.Hint = "send less, or raise limits." + check.key
			return refusal
		}
	}
	return nil
}

// largestNewImage measures what the user has just sent. Any other image that is too large is replaced by a note.
func largestNewImage(messages []providers.Message) (largest int) {
	newest := newestUserMessage(messages)
	if newest < 0 {
		return 0
	}
	for i := range messages[newest].Parts {
		largest = max(largest, imageBytes(&messages[newest].Parts[i]))
	}
	return largest
}

func imageBytes(part *providers.Part) int {
	if part.Kind != providers.ImagePart {
		return 0
	}
	return base64.StdEncoding.DecodedLen(len(part.Media.Base64))
}

// exceeds reports whether n is over a configured limit, where 0 means no limit.
func exceeds(n, limit int) bool { return limit > 0 && n > limit }

// checkOrphans looks for the calls of orphaned results in the replayed history.
func checkOrphans(req *wire.Request) error {
	if len(req.Orphans) == 0 {
		return nil
	}
	called, unknown := map[string]bool{}, map[string]bool{}
	for _, message := range req.Messages {
		for _, part := range message.Parts {
			if part.Kind == providers.CallPart {
				called[part.CallID] = true
			} else if part.Kind == providers.ResultPart && !called[part.CallID] {
				unknown[part.CallID] = true
			}
		}
	}
	for _, orphan := range req.Orphans {
		if unknown[orphan.CallID] {
			refusal := wire.Invalid(orphan.Field, "matches no earlier tool call")
			refusal.Detail, refusal.Hint = fmt.Sprintf("%.80q", orphan.CallID), "send the assistant's call before its result"
			return refusal
		}
	}
	return nil
}

// partOverhead is about what a message or a part takes in memory, besides its strings.
const partOverhead = 256

// contentSize measures a conversation. overhead is the memory that it takes beyond its content.
type contentSize struct{ bytes, overhead int }

func sizeOf(messages []providers.Message) (size contentSize) {
	for i := range messages {
		size.overhead += partOverhead
		size.add(messages[i].Parts)
	}
	return size
}

func (s contentSize) memory() int { return s.bytes + s.overhead }

func (s *contentSize) add(parts []providers.Part) {
	for i := range parts {
		part := &parts[i]
		s.bytes += len(part.Text) + len(part.Signature) + len(part.Extra) + len(part.Name) + len(part.CallID)
		s.overhead += partOverhead
		if media := part.Media; media != nil {
			s.overhead += len(media.Type) + len(media.Filename) + len(media.Detail)
			s.bytes += len(media.Base64) + len(media.URL)
		}
		s.add(part.Content)
	}
}
