// Package traesim simulates Trae's data hosts in both realms: the model catalog
// and chat. It is strict. A request that departs from what is known to work is
// refused in Trae's manner, and the real reason is kept in Refusals.
//
//	account := traesim.NewAccount(traesim.SG)
//	trae := traesim.New(sim.Say("hello"), account)
//	network, err := simnet.Start(trae.Hosts())
package traesim

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/xadapter/x-adapter/internal/sim"
)

// The paths on a data host, for Inject and Requests.
const (
	BatchCatalogPath    = "/api/ide/v1/batch_get_detail_param"
	FunctionCatalogPath = "/api/ide/v1/get_detail_param"
	ChatPath            = "/api/agent/v3/llm_utils_chat"
)

const appID = "6eefa01c-1036-4c7e-9ca5-d891f63bfcd8"

var uuidForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Server is Trae, with some accounts and one script behind all its models.
type Server struct {
	sim.Recorder
	script sim.Script

	mu         sync.Mutex
	accounts   map[Region]Account
	models     []Model
	requestIDs map[string]bool
}

// New returns a service that knows the accounts, at most one in each region,
// and offers DefaultModels.
func New(script sim.Script, accounts ...Account) *Server {
	s := &Server{script: script, accounts: map[Region]Account{}, models: DefaultModels(), requestIDs: map[string]bool{}}
	for _, account := range accounts {
		s.SetAccount(account)
	}
	return s
}

// SetAccount replaces the account of its region. Earlier tokens stop working.
func (s *Server) SetAccount(account Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accounts[account.Region] = account
}

// SetModels replaces the catalog, and with it what chat accepts.
func (s *Server) SetModels(models ...Model) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.models = slices.Clone(models)
}

// Hosts returns a handler for each host name, as simnet.Start takes them.
// Every region is served, so that a request to the wrong one is seen.
func (s *Server) Hosts() map[string]http.Handler {
	hosts := map[string]http.Handler{}
	for _, region := range []Region{SG, US, CN} {
		hosts[region.DataHost()] = s.host(func(req sim.Request) (http.HandlerFunc, error) {
			return s.data(region, req)
		})
	}
	return hosts
}

// host records each request and lets answer choose the reply. An error from
// answer is a refusal, and its reply then says so to the caller.
func (s *Server) host(answer func(sim.Request) (http.HandlerFunc, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, err := s.Receive(r)
		if err != nil {
			return
		}
		reply, err := answer(req)
		if err != nil {
			s.NoteRefusal(req, err)
		} else {
			reply = s.NextReply(req.Path, reply)
		}
		reply(w, r)
	}
}

func (s *Server) data(region Region, req sim.Request) (http.HandlerFunc, error) {
	var answer func([]Model, []byte) (http.HandlerFunc, error)
	accept := "application/json"
	switch req.Method + " " + req.Path {
	case "POST " + BatchCatalogPath:
		answer = batchCatalog
	case "POST " + FunctionCatalogPath:
		answer = functionCatalog
	case "POST " + ChatPath:
		answer, accept = s.chat, "text/event-stream"
	default:
		return http.NotFound, errors.New("no such route")
	}

	requestID := req.Header.Get("X-Request-Id")
	s.mu.Lock()
	account, known := s.accounts[region]
	models, repeated := s.models, s.requestIDs[requestID]
	s.requestIDs[requestID] = true
	s.mu.Unlock()

	if !known {
		return unauthorized(), fmt.Errorf("no account lives in region %s", region)
	}
	if err := checkToken(req.Header, account); err != nil {
		return unauthorized(), err
	}
	if err := checkIdentity(req.Header, account, accept); err != nil {
		return badRequest(), err
	}
	if repeated || !uuidForm.MatchString(requestID) {
		return badRequest(), fmt.Errorf("header x-request-id is %q, want a new UUID", requestID)
	}
	return answer(models, req.Body)
}

func checkToken(h http.Header, a Account) error {
	for _, want := range [][2]string{
		{"authorization", "Cloud-IDE-JWT " + a.AccessToken},
		{"x-cloudide-token", a.AccessToken},
		{"x-ide-token", a.AccessToken},
	} {
		if h.Get(want[0]) != want[1] {
			return fmt.Errorf("header %s does not hold the account's token", want[0])
		}
	}
	return nil
}

// checkIdentity wants exactly the official client's headers, so that one which
// leaks through from a local client is noticed.
func checkIdentity(h http.Header, a Account, accept string) error {
	rest := h.Clone()
	for _, want := range [][2]string{
		{"x-uid", a.UID},
		{"x-app-id", appID},
		{"x-device-id", a.DeviceID},
		{"x-machine-id", a.MachineID},
		{"x-app-version", a.AppVersion},
		{"x-ide-version", a.AppVersion},
		{"x-app-version-code", a.VersionCode},
		{"x-ide-version-code", a.VersionCode},
		{"x-ide-version-type", a.Quality},
		{"user-agent", "Trae/" + a.AppVersion},
		{"content-type", "application/json"},
		{"accept", accept},
	} {
		name, values := want[0], []string{want[1]}
		if want[1] == "" {
			values = nil
		}
		if got := h.Values(name); !slices.Equal(got, values) {
			return fmt.Errorf("header %s is %q, want %q", name, got, values)
		}
		rest.Del(name)
	}
	for _, name := range []string{"authorization", "x-cloudide-token", "x-ide-token", "x-request-id", "content-length", "accept-encoding"} {
		rest.Del(name)
	}
	for name := range rest {
		return fmt.Errorf("header %s is not one that Trae's client sends", name)
	}
	return nil
}
