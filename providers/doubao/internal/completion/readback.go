package completion

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	pollEvery = time.Second
	// maxPollFailures counts the polls in a row that the network lost.
	maxPollFailures = 3

	contentCancelled = 120
	contentFailed    = 500
	statusWithheld   = 11
)

// storedMessage is a message of the conversation, as the service keeps it.
type storedMessage struct {
	ID            jsonx.Value      `json:"message_id"`
	Author        jsonx.Value      `json:"user_type"`
	Thread        jsonx.Value      `json:"thread_id"`
	Index         jsonx.Value      `json:"index_in_conv"`
	ReplyTo       jsonx.Value      `json:"bot_reply_message_id"`
	Status        jsonx.Value      `json:"status"`
	ContentStatus jsonx.Value      `json:"content_status"`
	NewBlocks     []lenient[patch] `json:"content_blocks_v2"`
	Blocks        []lenient[patch] `json:"content_block"`
	Plain         jsonx.Value      `json:"content"`
	Ext           jsonx.Value      `json:"ext"`
}

type storedExt struct {
	ChatID   jsonx.Value `json:"chat_id"`
	Finished jsonx.Value `json:"is_finish"`
	Error    jsonx.Value `json:"error_details"`
}

func (m *storedMessage) answers(questionID string) bool {
	replyTo := cmp.Or(idOf(m.ReplyTo), idOf(decode[storedExt](m.Ext).ChatID))
	return number(m.Author) == byAssistant && replyTo == questionID && idOf(m.Thread) == ""
}

func (m *storedMessage) body() *messageBody {
	body := &messageBody{Blocks: m.NewBlocks, Plain: m.Plain, Ext: m.Ext}
	if len(body.Blocks) == 0 {
		body.Blocks = m.Blocks
	}
	return body
}

// needsReadBack reports whether a reply that was handed over may have ended outside its streams.
func (r *reply) needsReadBack() bool {
	if !r.handedOver() {
		return false
	}
	m := r.newest
	if m == nil || len(m.answer) == 0 || m.hasCard {
		return true
	}
	return r.lead.cut != nil || m.latest.stream.cut != nil
}

// readBack polls the stored conversation until it holds the final answer. A poll is no
// progress, so the client's watchdog bounds the wait.
func (r *reply) readBack(ctx context.Context) error {
	if r.conversationID == "" || r.questionID == "" {
		return r.client.Invalid("a hand-over without the answer, and no acknowledgement by which to find it")
	}
	failures := 0
	for {
		r.Shape.Add("read_backs", 1)
		stored, err := r.fetchAnswer(ctx)
		if err != nil {
			failures++
			if failures == maxPollFailures || providers.AsError(err).Kind != providers.KindNetwork {
				return err
			}
		} else {
			failures = 0
		}
		if stored != nil {
			if final, err := r.takeStored(stored); final || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return r.client.Broken(ctx.Err())
		case <-time.After(pollEvery):
		}
	}
}

// fetchAnswer returns the newest message that answers ours, or nil.
func (r *reply) fetchAnswer(ctx context.Context) (newest *storedMessage, err error) {
	query := jsonx.Value(`{"conversation_id":[` + string(jsonx.Marshal(r.conversationID)) + `],"option":{"recent_message_count_per_conv":100},"ext":{}}`)
	var reply struct {
		Batch *struct {
			Conversations []struct {
				Messages []lenient[storedMessage] `json:"messages"`
				Other    jsonx.Value              `json:",embed"`
			} `json:"conversation_info_list"`
			Other jsonx.Value `json:",embed"`
		} `json:"batch_get_conv_info_downlink_body"`
		Other jsonx.Value `json:",embed"`
	}
	if err := r.client.IM(ctx, "/im/conversation/batch_get", 1111, r.conversationID, "batch_get_conv_info_uplink_body", query, &reply); err != nil {
		return nil, err
	}
	if reply.Batch == nil {
		r.Shape.Unknown("downlink_body", reply.Other)
		return nil, r.client.Invalid("no conversation when it was asked for the final answer")
	}
	r.Shape.Unknown("batch_get", reply.Batch.Other)
	for _, conversation := range reply.Batch.Conversations {
		if len(conversation.Messages) == 0 {
			r.Shape.Unknown("conversation", conversation.Other)
		}
		for i := range conversation.Messages {
			m := &conversation.Messages[i].fields
			if m.answers(r.questionID) && (newest == nil || number(m.Index) > number(newest.Index)) {
				newest = m
			}
		}
	}
	return newest, nil
}

// takeStored emits what a final message adds.
func (r *reply) takeStored(m *storedMessage) (final bool, err error) {
	body := m.body()
	ext := decode[storedExt](m.Ext)
	if err := r.planNotice(body); err != nil {
		return false, err
	}
	if err := r.storedFailure(m, ext); err != nil {
		return false, err
	}
	blocks := body.blocks()
	if slices.ContainsFunc(blocks, func(b lenient[patch]) bool { return b.fields.asksUser() }) {
		return false, interactionRequired()
	}
	hasCard := slices.ContainsFunc(blocks, func(b lenient[patch]) bool { return b.fields.isCard() })
	if !doubaoaccount.IsSet(ext.Finished) || hasCard || body.answer() == "" || r.isOutdated(idOf(m.ID)) {
		return false, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.flush()
	return true, r.newStream(false).view(idOf(m.ID)).takeWhole(body)
}

// isOutdated reports whether the streams have shown a later message, which the store has yet to get.
func (r *reply) isOutdated(id string) bool {
	known := r.messages[id]
	if known == nil || r.newest == nil || known == r.newest {
		return false
	}
	return known.subTask || r.newest.hasCard || len(r.newest.answer) > 0
}

func (r *reply) storedFailure(m *storedMessage, ext storedExt) error {
	failure := &providers.Error{Kind: providers.KindServer, Code: "upstream_response_error", Hint: "try again"}
	details := unwrap(ext.Error)
	switch {
	case number(m.Status) == statusWithheld:
		failure.Message = "Doubao Work has withheld the answer under its content policy"
		failure.Hint = "change the request"
	case number(m.ContentStatus) == contentCancelled:
		failure.Message = "the task was cancelled at Doubao Work"
	case hasContent(details):
		return r.client.StreamError(details)
	case number(m.ContentStatus) == contentFailed:
		failure.Message = "the task has failed at Doubao Work"
	default:
		return nil
	}
	return failure
}
