// Package openaisim simulates a strict Chat Completions endpoint. It takes what
// the OpenAI-compatible servers have in common and refuses the rest, keeping
// the reason in Refusals.
package openaisim

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// The routes, for Inject and Requests.
const (
	ModelsPath = "/v1/models"
	ChatPath   = "/v1/chat/completions"
)

// Model is the id of the one model that is served.
const Model = "sim-model"

// Server is the endpoint, as an http.Handler.
type Server struct {
	sim.Recorder
	script sim.Script
	key    string
}

// New returns an endpoint that plays script for callers who present key.
func New(script sim.Script, key string) *Server {
	return &Server{script: script, key: key}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, err := s.Receive(r)
	if err != nil {
		return
	}
	reply, err := s.answer(req)
	if err != nil {
		s.NoteRefusal(req, err)
	} else {
		reply = s.NextReply(req.Path, reply)
	}
	reply(w, r)
}

// answer chooses the reply. With an error, that reply is a refusal.
func (s *Server) answer(req sim.Request) (http.HandlerFunc, error) {
	if req.Header.Get("Authorization") != "Bearer "+s.key {
		return refuse(http.StatusUnauthorized, "invalid_api_key", errors.New("incorrect API key"))
	}
	switch req.Method + " " + req.Path {
	case "GET " + ModelsPath:
		return sim.Status(http.StatusOK, `{"object":"list","data":[{"id":"`+Model+`","object":"model","created":1,"owned_by":"simulated"}]}`), nil
	case "POST " + ChatPath:
		return s.chat(req)
	default:
		return refuse(http.StatusNotFound, "unknown_url", errors.New("no such route"))
	}
}

func (s *Server) chat(req sim.Request) (http.HandlerFunc, error) {
	if got := req.Header.Get("Content-Type"); got != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "invalid_request", fmt.Errorf("content-type is %q", got))
	}
	var body request
	if err := sim.DecodeStrictly(req.Body, &body); err != nil {
		return refuse(http.StatusBadRequest, "invalid_request", err)
	}
	if body.Model != Model {
		return refuse(http.StatusNotFound, "model_not_found", fmt.Errorf("the model %q does not exist", body.Model))
	}
	conversation, err := body.conversation()
	if err != nil {
		return refuse(http.StatusBadRequest, "invalid_request", err)
	}

	s.NoteConversation(conversation)
	return func(w http.ResponseWriter, r *http.Request) {
		reply := s.script.Play(conversation)
		if body.Stream {
			sim.Stream(chunks(reply, body.StreamOptions != nil && body.StreamOptions.IncludeUsage)...)(w, r)
		} else {
			sim.Status(http.StatusOK, sim.JSON(whole(reply)))(w, r)
		}
	}, nil
}

// ErrorStatus is a reply in OpenAI's error envelope. Headers are name, value pairs.
func ErrorStatus(status int, code, message string, headers ...string) http.HandlerFunc {
	var body struct {
		Error struct {
			Message string `json:"message"`
			Type    string `json:"type"`
			Code    string `json:"code"`
		} `json:"error"`
	}
	body.Error.Message, body.Error.Type, body.Error.Code = message, "invalid_request_error", code
	if status >= http.StatusInternalServerError {
		body.Error.Type = "server_error"
	}
	return sim.Status(status, sim.JSON(body), headers...)
}

func refuse(status int, code string, reason error) (http.HandlerFunc, error) {
	return ErrorStatus(status, code, reason.Error()), reason
}
