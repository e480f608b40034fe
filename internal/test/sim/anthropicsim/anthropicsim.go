// Package anthropicsim simulates Anthropic's Messages API. It refuses what that
// refuses, keeping the reason in Refusals.
package anthropicsim

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// The routes, for Inject and Requests.
const (
	ModelsPath   = "/v1/models"
	MessagesPath = "/v1/messages"
	CountPath    = "/v1/messages/count_tokens"
)

// The models, and the limits of both.
const (
	// Model thinks adaptively or by a budget, and takes an effort level.
	Model = "sim-model"
	// OlderModel knows only a budget.
	OlderModel = "sim-older"

	MaxInputTokens  = 200_000
	MaxOutputTokens = 20_000
)

// Redacted is the Reasoning of a reply that is sent as a redacted_thinking block.
const Redacted = "(redacted)"

// Server is the API, as an http.Handler.
type Server struct {
	sim.Recorder
	script sim.Script
	key    string
}

// New returns an API that plays script for callers who present key. The script's
// reasoning is shown only when thinking is on.
func New(script sim.Script, key string) *Server { return &Server{script: script, key: key} }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, err := s.Receive(r)
	if err != nil {
		return
	}
	reply, err := s.answer(req, r.URL.Query().Get("after_id"))
	if err != nil {
		s.NoteRefusal(req, err)
	} else {
		reply = s.NextReply(req.Path, reply)
	}
	reply(w, r)
}

// answer chooses the reply. With an error, that reply is a refusal.
func (s *Server) answer(req sim.Request, afterID string) (http.HandlerFunc, error) {
	if req.Header.Get("X-Api-Key") != s.key && req.Header.Get("Authorization") != "Bearer "+s.key {
		return refuse(http.StatusUnauthorized, "authentication_error", errors.New("invalid x-api-key"))
	}
	if req.Header.Get("Anthropic-Version") == "" {
		return invalid(errors.New("anthropic-version: header is required"))
	}
	switch req.Method + " " + req.Path {
	case "GET " + ModelsPath:
		return sim.Status(http.StatusOK, modelPage(afterID)), nil
	case "POST " + MessagesPath, "POST " + CountPath:
		return s.message(req)
	default:
		return refuse(http.StatusNotFound, "not_found_error", errors.New("no such route"))
	}
}

// modelPage holds one model, so that a caller has to turn the page.
func modelPage(afterID string) string {
	id, first := Model, afterID == ""
	if !first {
		id = OlderModel
	}
	return fmt.Sprintf(`{"data":[{"type":"model","id":%[1]q,"display_name":"Simulated","created_at":"2026-01-01T00:00:00Z",
		"lifecycle":"active","max_input_tokens":%[3]d,"max_tokens":%[4]d,"capabilities":{
		"image_input":{"supported":true},"pdf_input":{"supported":true},"structured_outputs":{"supported":%[2]t},
		"effort":{"supported":%[2]t,"low":{"supported":%[2]t},"medium":{"supported":%[2]t},"high":{"supported":%[2]t},
			"xhigh":{"supported":false},"max":{"supported":%[2]t}},
		"thinking":{"supported":true,"types":{"adaptive":{"supported":%[2]t},"enabled":{"supported":true}}}}}],
		"has_more":%[2]t,"first_id":%[1]q,"last_id":%[1]q}`, id, first, MaxInputTokens, MaxOutputTokens)
}

func (s *Server) message(req sim.Request) (http.HandlerFunc, error) {
	var body request
	if err := sim.DecodeStrictly(req.Body, &body); err != nil {
		return invalid(err)
	}
	if !slices.Contains([]string{Model, OlderModel}, body.Model) {
		return refuse(http.StatusNotFound, "not_found_error", fmt.Errorf("model: %s", body.Model))
	}
	conversation, err := body.conversation()
	if err != nil {
		return invalid(err)
	}
	if req.Path == CountPath {
		return sim.Status(http.StatusOK, fmt.Sprintf(`{"input_tokens":%d}`, len(req.Body)/4)), nil
	}
	if err := errors.Join(body.checkOptions(req.Header.Get("Anthropic-Beta")), body.checkThinking()); err != nil {
		return invalid(err)
	}

	s.NoteConversation(conversation)
	return func(w http.ResponseWriter, r *http.Request) {
		reply := s.script.Play(conversation)
		if !body.thinks() {
			reply.Reasoning = ""
		}
		if body.Stream {
			sim.Stream(events(body.Model, reply)...)(w, r)
		} else {
			sim.Status(http.StatusOK, sim.JSON(whole(body.Model, reply)))(w, r)
		}
	}, nil
}

// sign ties a signature to the exact text of the thinking.
func sign(thinking string) string {
	digest := sha256.Sum256([]byte("anthropicsim " + thinking))
	return base64.StdEncoding.EncodeToString(digest[:])
}

// ErrorStatus is a reply in Anthropic's error envelope. Headers are name, value pairs.
func ErrorStatus(status int, typ, message string, headers ...string) http.HandlerFunc {
	return sim.Status(status, envelope(typ, message), headers...)
}

// ErrorEvent is a failure inside a stream.
func ErrorEvent(typ, message string) string {
	return "event: error\ndata: " + envelope(typ, message) + "\n\n"
}

func envelope(typ, message string) string {
	return `{"type":"error","error":{"type":` + sim.JSON(typ) + `,"message":` + sim.JSON(message) + `},"request_id":"req_sim"}`
}

func invalid(reason error) (http.HandlerFunc, error) {
	return refuse(http.StatusBadRequest, "invalid_request_error", reason)
}

func refuse(status int, typ string, reason error) (http.HandlerFunc, error) {
	return ErrorStatus(status, typ, reason.Error()), reason
}
