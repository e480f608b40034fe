// Package traesim simulates Trae's hosts in both realms: sign-in, the renewal of
// tokens, the model catalog and chat. It is strict. A request that departs from
// what is known to work is refused in Trae's manner, and the real reason is kept
// in Refusals.
//
//	account := traesim.NewAccount(traesim.SG)
//	trae := traesim.New(sim.Say("hello"), account)
//	network, err := simnet.Start(trae.Hosts())
package traesim

import (
	"bytes"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// The paths on a data host, for Inject and Requests.
const (
	BatchCatalogPath    = "/api/ide/v1/batch_get_detail_param"
	FunctionCatalogPath = "/api/ide/v1/get_detail_param"
	ChatPath            = "/api/agent/v3/llm_utils_chat"
)

// The paths on a guidance host and on an account host.
const (
	GuidancePath = "/cloudide/api/v3/trae/GetLoginGuidance"
	ExchangePath = "/trae/api/v3/oauth/ExchangeToken"
)

// errBlameless marks a failure that a correct client meets too. It is kept out
// of Refusals.
var errBlameless = errors.New("not the client's fault")

const appID = "6eefa01c-1036-4c7e-9ca5-d891f63bfcd8"

var uuidForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Server is Trae, with some accounts and one script behind all its models.
type Server struct {
	sim.Recorder
	script sim.Script
	now    func() time.Time

	mu         sync.Mutex
	accounts   map[Region]Account
	models     []Model
	queue      []int
	requestIDs map[string]bool

	deviceKeys  map[Region]*ecdsa.PublicKey
	expired     map[string]bool   // access tokens
	spent       map[string]bool   // refresh tokens, authorization codes and nonces
	traces      map[string]string // the realm in which each login asked for guidance
	grants      map[string]grant  // by authorization code
	secrets     map[string]bool
	deviceLimit bool
	exchanges   int
	holds       []hold
}

// New returns a service that knows the accounts, at most one in each region,
// and offers DefaultModels.
func New(script sim.Script, accounts ...Account) *Server {
	s := &Server{
		script: script, now: time.Now, models: DefaultModels(),
		accounts: map[Region]Account{}, requestIDs: map[string]bool{}, deviceKeys: map[Region]*ecdsa.PublicKey{},
		expired: map[string]bool{}, spent: map[string]bool{}, traces: map[string]string{},
		grants: map[string]grant{}, secrets: map[string]bool{},
	}
	for _, account := range accounts {
		s.SetAccount(account)
	}
	return s
}

// SetAccount replaces the account of its region. Earlier tokens stop working,
// and the given ones work even if they were spent.
func (s *Server) SetAccount(account Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accounts[account.Region] = account
	s.deviceKeys[account.Region] = &account.DeviceKey.PublicKey
	delete(s.expired, account.AccessToken)
	delete(s.spent, account.RefreshToken)
	s.noteSecrets(account.AccessToken, account.RefreshToken)
	s.noteSecrets(keyLines(account.DeviceKey)...)
}

// Account returns the region's account with the tokens that are valid now. After
// a login on a new device its DeviceKey is nil: only the client has that key.
func (s *Server) Account(region Region) Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accounts[region]
}

// ExpireAccessToken makes the data host answer 401 to the region's current
// token, whatever expiry the client was told.
func (s *Server) ExpireAccessToken(region Region) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expired[s.accounts[region].AccessToken] = true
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
	for _, realm := range []Region{SG, CN} {
		for _, name := range slices.Concat(realm.GuidanceHosts(), realm.accountHosts()) {
			hosts[name] = s.host(func(req sim.Request) (http.HandlerFunc, error) {
				return s.auth(realm, req)
			})
		}
	}
	return hosts
}

// auth serves the guidance and account hosts of a region's realm. In CN one
// name has both roles.
func (s *Server) auth(region Region, req sim.Request) (http.HandlerFunc, error) {
	switch route := req.Method + " " + req.Path; {
	case route == "POST "+GuidancePath && slices.Contains(region.GuidanceHosts(), req.Host):
		return s.guidance(region, req)
	case route == "POST "+ExchangePath && slices.Contains(region.accountHosts(), req.Host):
		return s.exchange(region.Realm(), req)
	}
	return http.NotFound, errors.New("no such route")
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
			s.refuse(req, err)
		} else {
			reply = s.NextReply(req.Path, reply)
		}
		r.Body = io.NopCloser(bytes.NewReader(req.Body))
		reply(w, r)
	}
}

func (s *Server) refuse(req sim.Request, reason error) {
	if !errors.Is(reason, errBlameless) {
		s.NoteRefusal(req, reason)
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
		accept = "text/event-stream"
		answer = func(models []Model, body []byte) (http.HandlerFunc, error) {
			return s.chat(s.Account(region), models, body)
		}
	default:
		return http.NotFound, errors.New("no such route")
	}

	requestID := req.Header.Get("X-Request-Id")
	s.mu.Lock()
	account, known := s.accounts[region]
	models, repeated := s.models, s.requestIDs[requestID]
	s.requestIDs[requestID] = true
	token := req.Header.Get("X-Ide-Token")
	expired := s.expired[token]
	s.noteSecrets(token)
	s.mu.Unlock()

	if !known {
		return unauthorized(), fmt.Errorf("no account lives in region %s", region)
	}
	if expired {
		return unauthorized(), errBlameless
	}
	if err := checkToken(req.Header, account); err != nil {
		return unauthorized(), err
	}
	if code := req.Header.Get("X-Ide-Version-Code"); code == StaleVersionCode {
		return staleReply(req.Path), fmt.Errorf("header x-ide-version-code is the manifest's %s", code)
	}
	if err := checkIdentity(req.Header, account, accept); err != nil {
		return badRequest(), err
	}
	if repeated || !uuidForm.MatchString(requestID) {
		return badRequest(), fmt.Errorf("header x-request-id is %q, want a new UUID", requestID)
	}
	return answer(models, req.Body)
}

// staleReply is how Trae answers an old version code: nothing in the catalog says that it is the cause.
func staleReply(path string) http.HandlerFunc {
	switch path {
	case BatchCatalogPath:
		return sim.Status(http.StatusOK, `{"function_configs":[]}`)
	case FunctionCatalogPath:
		return sim.Status(http.StatusOK, `{"config_info_list":[]}`)
	default:
		return ErrorEvent(codeBadParameter, invalidParameter)
	}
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
	want := [][2]string{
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
	}
	if a.UID != "" {
		want = append(want, [2]string{"x-uid", a.UID})
	}
	return checkHeaders(h, want, "authorization", "x-cloudide-token", "x-ide-token", "x-request-id")
}

// checkHeaders wants each name once with its value, and beyond those only the
// tolerated names and the transport's own.
func checkHeaders(h http.Header, wanted [][2]string, tolerated ...string) error {
	rest := h.Clone()
	for _, want := range wanted {
		if got := h.Values(want[0]); !slices.Equal(got, want[1:]) {
			return fmt.Errorf("header %s is %q, want %q", want[0], got, want[1:])
		}
		rest.Del(want[0])
	}
	for _, name := range slices.Concat(tolerated, []string{"content-length", "accept-encoding"}) {
		rest.Del(name)
	}
	for name := range rest {
		return fmt.Errorf("header %s is not one that Trae's client sends", name)
	}
	return nil
}
