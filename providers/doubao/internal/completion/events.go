package completion

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
)

// take handles one event. meaningful is false if it only shows that the connection is alive.
func (s *stream) take(event sse.Event) (meaningful bool, err error) {
	data := event.Data
	if hasErrorCode(data) {
		return true, s.streamError(data)
	}
	switch strings.ToUpper(string(event.Name)) {
	case "CHUNK_DELTA":
		s.takeDelta(data)
	case "STREAM_CHUNK":
		err = s.takePatches(data)
	case "STREAM_MSG_NOTIFY":
		err = s.takeOpening(data)
	case "FULL_MSG_NOTIFY":
		err = s.takeFullMessage(data)
	case "ASYNC_CHUNK_SNAPSHOT":
		err = s.takeSnapshots(data)
	case "SSE_REPLY_END":
		s.takeEnd(data)
	case "SSE_ACK":
		s.takeAcknowledgement(data)
	case "FETCH_STREAM":
		err = s.takeHandOver(data)
	case "STREAM_ERROR", "GATEWAY-ERROR", "STREAM_MSG_ERROR":
		err = s.streamError(data)
	case "SSE_HEARTBEAT", "STREAM_TIMEOUT_CONTROL":
		return false, nil
	default:
		return false, s.takeUnknown(string(event.Name), data)
	}
	return true, err
}

// hasErrorCode parses only the few events that have the word in them.
func hasErrorCode(data []byte) bool {
	if !bytes.Contains(data, []byte("error_code")) {
		return false
	}
	return idOf(decode[struct {
		Code jsonx.Value `json:"error_code"`
	}](data).Code) != ""
}

func (s *stream) streamError(data []byte) error {
	s.Shape.Unknown("error", unwrap(data), "error_detail", "error_code", "error_msg", "code", "message", "msg", "extra")
	return s.client.StreamError(data)
}

func (s *stream) takeUnknown(name string, data []byte) error {
	fields := decode[struct {
		Type jsonx.Value `json:"event_type"`
		Data jsonx.Value `json:"event_data"`
		Code jsonx.Value `json:"code"`
	}](data)
	if name == "" || name == "message" { // the standard's name for an event without one
		if number(fields.Type) == namelessError {
			return s.streamError(unwrap(fields.Data))
		}
		name = "nameless"
	}
	s.misread = true
	s.Shape.Unknown(name, unwrap(data))
	s.Shape.Code(idOf(fields.Code))
	return nil
}

func (s *stream) takeAcknowledgement(data []byte) {
	ack := decode[struct {
		Meta struct {
			ConversationID jsonx.Value `json:"conversation_id"`
		} `json:"ack_client_meta"`
		Queries []struct {
			ID jsonx.Value `json:"question_id"`
		} `json:"query_list"`
	}](data)
	if s.subTask {
		return
	}
	if s.questionID == "" && len(ack.Queries) > 0 {
		s.questionID = idOf(ack.Queries[0].ID)
	}
	id := idOf(ack.Meta.ConversationID)
	if id == "" {
		s.Shape.Unknown("SSE_ACK", unwrap(data), "query_list")
		return
	}
	s.conversationID = id
	s.Accepted(id)
}

func (s *stream) takeDelta(data []byte) {
	delta, err := s.textDeltas.Decode(unwrap(data), (*textDelta).delta)
	if err != nil || delta.Text.Kind() != '"' {
		s.noteUnread("CHUNK_DELTA", data)
		return
	}
	s.view("").appendDelta(s.deltas.Next(delta.Text))
}

func (s *stream) takeOpening(data []byte) error {
	opening := decode[wrappedMessage](data)
	head := opening.Head.fields
	s.noteAuthor(head)
	if head.isEcho() {
		return nil
	}
	body := decode[messageBody](opening.Content)
	if err := s.planNotice(&body); err != nil {
		return err
	}
	v := s.open(idOf(head.ID), head.Thread)
	v.reopen()
	if blocks := body.blocks(); len(blocks) > 0 {
		return v.patch(blocks, 0)
	}
	if text := body.plainText(); text != nil {
		v.patchPlain(text, 0)
		return nil
	}
	s.noteUnread("STREAM_MSG_NOTIFY", data, "meta", "content", "attr")
	s.noteEmptyBody("content", opening.Content)
	return nil
}

// isEcho reports whether the message is the user's own, which the service sends back.
func (h messageHead) isEcho() bool { return number(h.Author) == byUser }

// noteAuthor remembers whether a message is an echo, so that its patches can be skipped too.
func (s *stream) noteAuthor(head messageHead) {
	if id := idOf(head.ID); id != "" {
		s.echoes[id] = head.isEcho()
	}
}

// noteEmptyBody is for the content of a message in which we found neither blocks nor text.
func (s *stream) noteEmptyBody(where string, body []byte) {
	s.noteUnread(where, body, "ext", "tts_content", "model_type")
}

func (s *stream) takePatches(data []byte) error {
	chunk, err := s.patchChunks.Decode(unwrap(data), (*patchChunk).delta)
	if err != nil || len(chunk.Ops) == 0 {
		s.noteUnread("STREAM_CHUNK", data, "message_id", "thread_id")
		return nil
	}
	id := idOf(chunk.ID)
	if s.echoes[id] {
		return nil
	}
	for i := range chunk.Ops { // first, so that no text of a notice passes for the answer
		if err := s.planNotice(&chunk.Ops[i].Value.fields); err != nil {
			return err
		}
	}
	understood := true
	for i := range chunk.Ops {
		op := &chunk.Ops[i]
		body := &op.Value.fields
		object := number(op.Object)
		if object == patchSpeech || object == patchMetadata {
			continue
		}
		switch {
		case object == patchBlocks && len(body.Blocks) > 0:
			if err := s.open(id, chunk.Thread).patch(body.Blocks, number(op.Type)); err != nil {
				return err
			}
		case object == patchPlainText && body.plainText() != nil:
			s.open(id, chunk.Thread).patchPlain(body.plainText(), number(op.Type))
		default:
			understood = false
		}
	}
	if !understood {
		s.notePatches(data)
	}
	return nil
}

// notePatches describes the operations of a chunk of which one was not understood.
func (s *stream) notePatches(data []byte) {
	chunk := decode[struct {
		Ops []jsonx.Value `json:"patch_op"`
	}](data)
	for _, op := range chunk.Ops {
		fields := decode[struct {
			Object jsonx.Value `json:"patch_object"`
			Value  jsonx.Value `json:"patch_value"`
		}](op)
		if object := number(fields.Object); object != patchSpeech && object != patchMetadata {
			s.noteUnread("patch_op", op, "patch_object", "patch_type", "patch_value")
			s.noteEmptyBody("patch_"+strconv.Itoa(object), fields.Value)
		}
	}
}

func (s *stream) takeFullMessage(data []byte) error {
	// An echo holds the prompt several times over, so it is worth a look that copies nothing.
	glance := decode[struct {
		Head messageHead `json:"message"`
	}](data)
	if glance.Head.isEcho() {
		s.noteAuthor(glance.Head)
		return nil
	}
	full := decode[struct {
		Message jsonx.Value `json:"message"`
	}](data).Message
	head := decode[messageHead](full)
	s.noteAuthor(head)
	if head.isEcho() {
		return nil
	}
	if number(head.Author) != byAssistant {
		s.noteUnread("FULL_MSG_NOTIFY", data, "message")
		s.noteUnread("message", full, "message_id")
		return nil
	}
	body := decode[messageBody](full)
	if err := s.planNotice(&body); err != nil {
		return err
	}
	if len(body.blocks()) == 0 && body.plainText() == nil {
		s.noteUnread("message", full, "message_id", "conversation_id", "section_id", "bot_reply_message_id", "user_type", "ext")
	}
	return s.viewIn(idOf(head.ID), head.Thread).takeWhole(&body)
}

func (s *stream) takeSnapshots(data []byte) error {
	snapshots := decode[struct {
		Messages []wrappedMessage `json:"message_snapshots"`
	}](data).Messages
	if len(snapshots) == 0 {
		s.noteUnread("ASYNC_CHUNK_SNAPSHOT", data, "next_seq", "snapshot_seq")
	}
	for _, snapshot := range snapshots {
		head := snapshot.Head.fields
		s.noteAuthor(head)
		if head.isEcho() {
			continue
		}
		body := decode[messageBody](snapshot.Content)
		if err := s.planNotice(&body); err != nil {
			return err
		}
		if len(body.blocks()) == 0 && body.plainText() == nil {
			s.noteEmptyBody("content", snapshot.Content)
		}
		if err := s.open(idOf(head.ID), head.Thread).restart(&body); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) takeEnd(data []byte) {
	end := decode[struct {
		Type    jsonx.Value `json:"end_type"`
		Message struct {
			ID    jsonx.Value `json:"msgid"`
			Brief jsonx.Value `json:"brief"`
		} `json:"msg_finish_attr"`
	}](data)
	kind := min(max(number(end.Type), endOfMessage), endOfReply)
	s.ended = max(s.ended, kind)

	id := idOf(end.Message.ID)
	brief := jsonx.Text(end.Message.Brief)
	if kind != endOfMessage || brief == "" || s.echoes[id] {
		return
	}
	if s.messages[id] == nil {
		id = ""
	}
	current := s.current
	s.view(id).catchUp(brief)
	if current != nil { // the end of an earlier message does not redirect the deltas
		s.current = current
	}
}

func (s *stream) takeHandOver(data []byte) error {
	fetch := decode[struct {
		Type   jsonx.Value `json:"fetch_type"`
		Key    jsonx.Value `json:"fetch_key"`
		Scene  jsonx.Value `json:"append_scene"`
		Thread jsonx.Value `json:"thread_id"`
	}](data)
	key := jsonx.Text(fetch.Key)
	if number(fetch.Type) != fetchTask || key == "" {
		s.misread = true
		s.Shape.Unknown("FETCH_STREAM", unwrap(data))
		return nil
	}
	subTask := idOf(fetch.Thread) != "" || number(fetch.Scene) == subTaskScene
	return s.add(s, &handOver{TaskID: key, Scene: fetch.Scene}, subTask)
}
