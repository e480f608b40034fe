// Package doubaosim simulates Doubao Work: the model catalog, conversations,
// completions and the connector bridge. It is strict. A request that departs
// from what is known to work is refused in Doubao's manner, mostly with HTTP
// 200, and the real reason is kept in Refusals.
//
//	doubao := doubaosim.New(sim.Say("hello"))
//	server := httptest.NewServer(doubao)
//	defer server.Close()
//	defer doubao.Close()
//	env := doubao.Account().Env(server.URL)
package doubaosim

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// The paths, for Inject and Requests.
const (
	RecentPath          = "/im/chain/recent_conv"
	CursorPath          = "/im/chain/single"
	ModifyPath          = "/im/conversation/modify"
	ReadBackPath        = "/im/conversation/batch_get"
	StopPath            = "/im/message/break_stream_msg"
	CatalogPath         = "/alice/slot/action_bar_v3/brief_list"
	CompletionPath      = "/chat/completion"
	HandOverPath        = "/chat/async/chunk_stream"
	ListConnectorsPath  = "/alice/office/skills/manage/connector/list_by_user"
	CreateConnectorPath = "/alice/office/skills/manage/connector/create_personal"
	ChannelPath         = "/alice/office/tool_local/chunk_stream"
	ResultPath          = "/alice/office/tool_local/upload_tool_call_result"
	CommandResultPath   = "/alice/office/tool_local/upload_command_result"
)

const botID = "7338286299411103781"

// heartbeatEvery is short, so that a test of a watchdog sees several heartbeats.
const heartbeatEvery = 100 * time.Millisecond

// Server is Doubao, with one account and one script behind all its models.
type Server struct {
	sim.Recorder
	script sim.Script
	ctx    context.Context
	cancel context.CancelFunc
	serial atomic.Int64
	open   atomic.Int64

	mu            sync.Mutex
	account       Account
	used          map[string]bool // values that a client may send only once
	conversations map[string]*conversation
	completions   []Completion
	directors     []func(*Turn)
	handOvers     map[string]furtherStream
	menu          []Model
	connectors    []Connector
	sandboxes     map[string]bool // those for which a channel has been opened
	channels      []*channel      // open, oldest first
	unanswered    []*Pending
	results       []Result
}

// New returns a service that knows DefaultAccount, with an enabled bridge
// connector and the conversation OldConversation.
func New(script sim.Script) *Server {
	s := &Server{
		script: script, account: DefaultAccount(), menu: DefaultMenu(),
		used: map[string]bool{}, handOvers: map[string]furtherStream{}, sandboxes: map[string]bool{},
		conversations: map[string]*conversation{OldConversation: oldConversation()},
		connectors:    []Connector{{"40000000000000009", "Another Connector", 1, true}, Bridge()},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close ends every stream and turn, so that the HTTP server can be closed.
func (s *Server) Close() { s.cancel() }

// OpenStreams counts the completions and channels that are still connected.
func (s *Server) OpenStreams() int { return int(s.open.Load()) }

// request is a call that has passed the checks common to all paths.
type request struct {
	sim.Request
	account Account
	sandbox string // from the query
}

// route checks a request's body. It changes nothing that a retry would notice:
// that is left to the reply, which an injected one may replace.
type route struct {
	check  func(*Server, request) (http.HandlerFunc, error)
	stream bool
}

var routes = map[string]route{
	RecentPath:          {(*Server).recent, false},
	CursorPath:          {(*Server).cursor, false},
	ModifyPath:          {(*Server).modify, false},
	ReadBackPath:        {(*Server).readBack, false},
	StopPath:            {(*Server).stop, false},
	CatalogPath:         {(*Server).catalog, false},
	CompletionPath:      {(*Server).completion, true},
	HandOverPath:        {(*Server).handOver, true},
	ListConnectorsPath:  {(*Server).listConnectors, false},
	CreateConnectorPath: {(*Server).createConnector, false},
	ChannelPath:         {(*Server).openChannel, true},
	ResultPath:          {(*Server).uploadResult, false},
	CommandResultPath:   {(*Server).uploadCommandResult, false},
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	received, err := s.Receive(r)
	if err != nil {
		return
	}
	route, known := routes[received.Path]
	if !known || received.Method != http.MethodPost {
		s.NoteRefusal(received, errors.New("no such route"))
		http.NotFound(w, r)
		return
	}
	req := request{received, s.Account(), r.URL.Query().Get("sand_box_id")}
	if req.Header.Get("Cookie") != req.account.Cookie {
		s.NoteRefusal(received, errors.New("the cookie is not the account's"))
		ErrorReply(CodeLoginExpired, "login expired")(w, r)
		return
	}
	var reply http.HandlerFunc
	if err = errors.Join(req.checkQuery(r.URL.Query()), req.checkHeaders(route.stream)); err == nil {
		reply, err = route.check(s, req)
	}
	if err != nil {
		s.refuse(req, err)(w, r)
		return
	}
	if route.stream {
		s.open.Add(1)
		defer s.open.Add(-1)
	}
	if req.Path == CompletionPath && req.account.device() == "" {
		reply = ErrorEvent(CodeVerify, "rate limited") // even plain chat needs a device
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(req.Body))
	s.NextReply(req.Path, reply)(w, r)
}

// refuse records the reason, and returns a reply that does not give it away.
func (s *Server) refuse(req request, reason error) http.HandlerFunc {
	s.NoteRefusal(req.Request, reason)
	if req.Path == CompletionPath {
		return ErrorEvent(CodeBadParameter, "invalid param")
	}
	return ErrorReply(CodeBadParameter, "invalid param")
}

// newID is too large for a float64, so a client that rounds it is refused later.
func (s *Server) newID() string {
	return strconv.FormatInt(30000000000000001+2*s.serial.Add(1), 10)
}

// firstUse reports whether the value is new, and remembers it.
func (s *Server) firstUse(value string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.used[value]
	s.used[value] = true
	return !seen
}
