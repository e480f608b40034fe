package doubaosim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// OldConversation was held in the browser before any test began. In it the user
// said OldQuestion.
const (
	OldConversation = "10000000000000001"
	OldQuestion     = "Asked in the browser."
)

// conversation is guarded by Server.mu.
type conversation struct {
	id, section string
	index       int // of the last message
	model       string
	effort      int
	runtime     int
	// modified is set from a change of model to the next turn. A client that knew
	// no model cannot know the runtime either.
	modified bool
	told     []sim.Turn
	stored   []*storedMessage
	prompted promptedTools
	running  *Turn
}

func oldConversation() *conversation {
	return &conversation{
		id: OldConversation, section: "10000000000000002", index: 2, model: "9", effort: 5, runtime: cloudRuntime,
		told: []sim.Turn{{Role: sim.User, Text: OldQuestion}, {Role: sim.Assistant, Text: "Answered in the browser."}},
	}
}

// uplink holds what a client chooses in the body of an /im call.
type uplink struct {
	Conversation string `json:"conversation_id"`
	Model        string `json:"model_item_key"`
	Effort       string `json:"reasoning_effort"`
	Question     raw    `json:"reply_msg_id"`
}

// readIM checks an /im call against the uplink body that expect writes for it.
func (s *Server) readIM(req request, cmd int, name string, expect func(uplink) raw) (uplink, error) {
	var envelope struct {
		Body map[string]uplink `json:"uplink_body"`
	}
	if err := json.Unmarshal(req.Body, &envelope); err != nil {
		return uplink{}, err
	}
	body := envelope.Body[name]
	if err := errors.Join(req.matchIM(cmd, name, expect(body)), req.checkReferer(body.Conversation)); err != nil || req.Path == RecentPath {
		return body, err
	}
	return body, s.checkConversation(body.Conversation)
}

// matchIM compares the request with an uplink body in its envelope.
func (r request) matchIM(cmd int, name string, body raw) error {
	var envelope struct {
		Sequence string `json:"sequence_id"`
	}
	if err := json.Unmarshal(r.Body, &envelope); err != nil {
		return err
	}
	if !uuidForm.MatchString(envelope.Sequence) {
		return errors.New("sequence_id is not a UUID")
	}
	return match(r.Body, fill(`{"cmd":%s,"uplink_body":{%s:%s},"sequence_id":%s,"channel":2,"version":"1"}`, cmd, name, body, envelope.Sequence))
}

func (s *Server) checkConversation(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conversations[id] == nil {
		return fmt.Errorf("there is no conversation %q", id)
	}
	return nil
}

func downlink(name string, body raw) http.HandlerFunc {
	return answer(fill(`{"status_code":0,"downlink_body":{%s:%s}}`, name, body))
}

func (s *Server) recent(req request) (http.HandlerFunc, error) {
	_, err := s.readIM(req, 3200, "pull_recent_conv_chain_uplink_body", func(uplink) raw {
		return raw(`{"limit":1,"filter":{"conversation_type":[],"project_filter":0,"device_filter":1},
			"message_count_per_conv":0,"api_version":1,"conv_version":0,"direction":3,
			"option":{"not_need_message":true,"need_complete_conversation":true,"exclude_archive":true}}`)
	})
	return downlink("pull_recent_conv_chain_downlink_body", fill(`{"cells":[{"conversation":{"conversation_id":%s,"bot_id":%s}}]}`, OldConversation, botID)), err
}

func (s *Server) cursor(req request) (http.HandlerFunc, error) {
	body, err := s.readIM(req, 3100, "pull_singe_chain_uplink_body", func(body uplink) raw {
		return fill(`{"conversation_id":%s,"anchor_index":9007199254740991,"conversation_type":3,"direction":1,"limit":20,
			"ext":{},"filter":{"index_list":[]},"evaluate_ab_params":"","evaluate_common_params":""}`, body.Conversation)
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.conversations[body.Conversation]
	var messages []raw
	for index := c.index; index > max(0, c.index-20); index-- {
		messages = append(messages, fill(`{"index_in_conv":%s,"section_id":%s}`, strconv.Itoa(index), c.section))
	}
	// The newest goes in the middle, so that neither end of the list will do.
	slices.Reverse(messages[:(len(messages)+1)/2])
	return downlink("pull_singe_chain_downlink_body", fill(`{"messages":%s}`, messages)), nil
}

func (s *Server) modify(req request) (http.HandlerFunc, error) {
	body, err := s.readIM(req, 1114, "modify_conversation_uplink_body", func(body uplink) raw {
		return fill(`{"conversation_id":%s,"conversation_type":3,"bot_conversation_type":3,"mode_id":"3",
			"model_item_key":%s,"reasoning_effort":%s}`, body.Conversation, body.Model, body.Effort)
	})
	effort, _ := strconv.Atoi(body.Effort)
	_, unknown := s.model(body.Model, effort)
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		c := s.conversations[body.Conversation]
		c.model, c.effort, c.modified = body.Model, effort, true
		s.mu.Unlock()
		downlink("modify_conversation_downlink_body", raw(`{"success":true}`))(w, r)
	}, errors.Join(err, unknown)
}

func (s *Server) stop(req request) (http.HandlerFunc, error) {
	_, err := s.readIM(req, 2240, "break_stream_msg_uplink_body", func(body uplink) raw {
		return fill(`{"reply_msg_id":%s,"message_id":"","conversation_id":%s,"conversation_type":3,"break_reason":7}`, body.Question, body.Conversation)
	})
	return downlink("break_stream_msg_downlink_body", raw(`{}`)), err
}
