package doubao

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/bridge"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
	"github.com/xadapter/x-adapter/providers/internal/shape"
)

const (
	// rememberedCalls is how many calls of ended turns are known, to tell a late result why it is late.
	rememberedCalls = 4096
)

// state is all that outlives a request and a reload. None of it is written to disk.
type state struct {
	alive   context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	conversations conversations
	hub           bridge.Hub

	mu sync.Mutex
	// calls are those of live turns, by the client's ID. For an ended turn they are in ended.
	calls      map[string]*liveTurn
	ended      map[string]error
	endedOrder []string
	toolTurns  int
}

// liveTurn is a turn, with what its later requests need.
type liveTurn struct {
	*turn.Turn
	conversation *conversation
	// session is the one that the client named, or empty.
	session string
	model   string
	callIDs []string
	shape   *shape.Recorder
	link    *bridge.Link
	// captured is nil unless the request that began the turn was captured.
	captured *capture.Turn
}

func newState() *state {
	s := &state{calls: map[string]*liveTurn{}, ended: map[string]error{}}
	s.conversations.seed = maphash.MakeSeed()
	s.alive, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Close ends the turns that are parked, and removes the workspaces.
func (s *state) Close() error {
	s.stop(&providers.Error{Kind: providers.KindServer, Status: http.StatusServiceUnavailable, Code: "shutting_down", Message: "x-adapter is shutting down"})
	s.running.Wait()
	s.conversations.mu.Lock()
	defer s.conversations.mu.Unlock()
	s.conversations.drop(func(*conversation) bool { return true })
	return nil
}

// nameCall keeps the service's ID for the client, unless a result with it could be
// taken for another call's.
func (s *state) nameCall(owner *liveTurn, id string, inHistory map[string]bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, wasUsed := s.ended[id]
	if wasUsed || s.calls[id] != nil || inHistory[id] {
		id = ids.NewCall()
	}
	s.calls[id] = owner
	owner.callIDs = append(owner.callIDs, id)
	return id
}

// owner returns the live turn that made one of these calls, and otherwise why it
// ended, if that is known. Another session's turn is never returned.
func (s *state) owner(results []turn.Result, session string) (_ *liveTurn, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, result := range results {
		if t := s.calls[result.CallID]; t != nil && (session == "" || t.session == "" || t.session == session) {
			return t, nil
		}
		if err := s.ended[result.CallID]; err != nil {
			cause = err
		}
	}
	return nil, cause
}

func (s *state) hasCalled(t *liveTurn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(t.callIDs) > 0
}

// answersLastCall reports whether a result is for the turn's latest call. The turn must have made one.
func (s *state) answersLastCall(t *liveTurn, results []turn.Result) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(results, func(r turn.Result) bool { return r.CallID == t.callIDs[len(t.callIDs)-1] })
}

func (s *state) retire(t *liveTurn, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range t.callIDs {
		delete(s.calls, id)
		s.ended[id] = cause
		s.endedOrder = append(s.endedOrder, id)
	}
	for len(s.endedOrder) > rememberedCalls {
		delete(s.ended, s.endedOrder[0])
		s.endedOrder = s.endedOrder[1:]
	}
}

// admitToolTurn counts a turn that holds two of the service's streams open, perhaps for minutes.
func (s *state) admitToolTurn(limit int) (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit > 0 && s.toolTurns >= limit {
		return nil, &providers.Error{
			Kind: providers.KindRateLimit, Code: "too_many_tool_turns", RetryAfter: 5 * time.Second,
			Message: fmt.Sprintf("%d tool turns are open already", limit), Hint: "let some finish, or raise max_tool_turns under [providers.doubao]",
		}
	}
	s.toolTurns++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.toolTurns--
	}, nil
}
