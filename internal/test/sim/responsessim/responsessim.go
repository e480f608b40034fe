// Package responsessim simulates a strict Responses endpoint that stores nothing.
// It refuses what OpenAI's refuses, and keeps the reason in Refusals. It also
// refuses a call that comes back without the encrypted reasoning that led to it.
package responsessim

import (
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

// The routes, for Inject and Requests.
const (
	ModelsPath    = "/v1/models"
	ResponsesPath = "/v1/responses"
)

// Model is the id of the one model that is served.
const Model = "sim-model"

// Server is the endpoint, as an http.Handler.
type Server struct {
	sim.Recorder
	script sim.Script
	key    string

	mu sync.Mutex
	// issued counts the items so far, to give each an ID.
	issued int
	// reasoningOf has the ID of the reasoning item that led to each call.
	reasoningOf map[string]string
}

// New returns an endpoint that plays script for callers who present key.
func New(script sim.Script, key string) *Server {
	return &Server{script: script, key: key, reasoningOf: map[string]string{}}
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
	case "POST " + ResponsesPath:
		return s.respond(req)
	default:
		return refuse(http.StatusNotFound, "unknown_url", errors.New("no such route"))
	}
}

func (s *Server) respond(req sim.Request) (http.HandlerFunc, error) {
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
	conversation, err := s.read(&body)
	if err != nil {
		return refuse(http.StatusBadRequest, "invalid_request", err)
	}

	s.NoteConversation(conversation)
	return func(w http.ResponseWriter, r *http.Request) {
		reply := s.script.Play(conversation)
		whole := finished(reply, s.output(&body, reply))
		if body.Stream {
			sim.Stream(events(whole)...)(w, r)
		} else {
			sim.Status(http.StatusOK, sim.JSON(whole))(w, r)
		}
	}, nil
}

func refuse(status int, code string, reason error) (http.HandlerFunc, error) {
	return openaisim.ErrorStatus(status, code, reason.Error()), reason
}
