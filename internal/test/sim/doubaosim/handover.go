package doubaosim

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	handOverScene = 1
	subTaskScene  = 7
)

// furtherStream is what a client gets for a fetch_key.
type furtherStream struct {
	scene int
	serve http.HandlerFunc
}

// saidBlock is a text block that has been streamed.
type saidBlock struct{ id, parent, text string }

// storedMessage is one of the assistant's messages, as a conversation keeps it.
type storedMessage struct {
	id, question string
	index        int
	blocks       []raw
	// pendingReads is how many more times it is read as unfinished.
	pendingReads int
}

func (s *Server) offerStream(scene int, serve http.HandlerFunc) (key string) {
	key = s.newID()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handOvers[key] = furtherStream{scene, serve}
	return key
}

// HandOver closes the stream. What follows goes to the client that asks for it at
// HandOverPath, after a snapshot that repeats the message so far.
func (t *Turn) HandOver() {
	first, next := t.events, make(chan string)
	key := t.server.offerStream(handOverScene, func(w http.ResponseWriter, r *http.Request) { t.deliver(w, r, next) })
	t.send("FETCH_STREAM", `{"fetch_type":2,"fetch_key":%s,"append_scene":%s}`, key, handOverScene)
	t.events = next
	close(first)
	if t.message != "" {
		t.send("ASYNC_CHUNK_SNAPSHOT", `{"next_seq":0,"message_snapshots":[{"meta":{"message_id":%s,"user_type":2},"content":{"content_block":%s}}]}`,
			t.message, t.blocks())
	}
}

// Delegate gives the rest of the work to a sub-task, whose stream carries the notes.
// The summary is in no stream: it is a later message of the stored conversation.
func (t *Turn) Delegate(notes, summary string) {
	thread := t.server.newID()
	t.card = fill(`{"block_type":19999,"block_id":%s,"content":{"complex_task_block":{"thread_id":%s}}}`, t.server.newID(), thread)
	t.summary = summary
	t.patch(t.card)
	opening := fill(`{"meta":{"message_id":%s,"user_type":2,"thread_id":%s},"content":{"content_block":[%s]}}`,
		t.server.newID(), thread, textBlock(t.server.newID(), "", notes))
	key := t.server.offerStream(subTaskScene, sim.Stream(Event("STREAM_MSG_NOTIFY", string(opening)), Event("SSE_REPLY_END", `{"end_type":3}`)))
	t.send("FETCH_STREAM", `{"fetch_type":2,"fetch_key":%s,"append_scene":%s,"thread_id":%s}`, key, subTaskScene, thread)
}

func (t *Turn) blocks() []raw {
	blocks := []raw{}
	for _, said := range t.said {
		blocks = append(blocks, textBlock(said.id, said.parent, said.text))
	}
	if t.card != nil {
		blocks = append(blocks, t.card)
	}
	return blocks
}

// store keeps the turn's messages. Only the last turn's are ever asked for.
func (t *Turn) store(question string) {
	stored := []*storedMessage{{id: t.message, question: question, index: t.index, blocks: t.blocks()}}
	if t.card != nil {
		summary := []raw{textBlock(t.server.newID(), "", t.summary)}
		stored = append(stored, &storedMessage{id: t.server.newID(), question: question, index: t.index + 1, blocks: summary, pendingReads: 1})
	}
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	if t.conversation.running == t {
		t.conversation.stored = stored
		t.conversation.index = stored[len(stored)-1].index
	}
}

func (s *Server) handOver(req request) (http.HandlerFunc, error) {
	var body struct {
		Key string `json:"task_id"`
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	further, known := s.handOvers[body.Key]
	if !known {
		return nil, errors.New("task_id is unknown, or was fetched before")
	}
	delete(s.handOvers, body.Key)
	return further.serve, match(req.Body, fill(`{"task_id":%s,"seq_start":0,"append_scene":%s,"ext":{}}`, body.Key, further.scene))
}

func (s *Server) readBack(req request) (http.HandlerFunc, error) {
	var envelope struct {
		Body map[string]struct {
			IDs [1]string `json:"conversation_id"`
		} `json:"uplink_body"`
	}
	if err := json.Unmarshal(req.Body, &envelope); err != nil {
		return nil, err
	}
	const name = "batch_get_conv_info_uplink_body"
	id := envelope.Body[name].IDs[0]
	want := fill(`{"conversation_id":[%s],"option":{"recent_message_count_per_conv":100},"ext":{}}`, id)
	return func(w http.ResponseWriter, r *http.Request) {
		list := fill(`{"conversation_info_list":[{"conversation_id":%s,"messages":%s}]}`, id, s.readStored(id))
		downlink("batch_get_conv_info_downlink_body", list)(w, r)
	}, errors.Join(req.matchIM(1111, name, want), req.checkReferer(id), s.checkConversation(id))
}

// readStored lists a conversation's messages, newest first.
func (s *Server) readStored(conversationID string) []raw {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages := []raw{}
	for _, m := range slices.Backward(s.conversations[conversationID].stored) {
		finished, blocks := "1", m.blocks
		if m.pendingReads > 0 {
			m.pendingReads--
			finished, blocks = "0", []raw{textBlock("1", "", "Unfinished")}
		}
		messages = append(messages, fill(`{"message_id":%s,"index_in_conv":%s,"user_type":2,"status":0,"bot_reply_message_id":%s,
			"ext":{"is_finish":%s},"content_blocks_v2":%s}`, m.id, strconv.Itoa(m.index), m.question, finished, blocks))
	}
	return messages
}
