package gateway

import (
	"context"
	"sync"

	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
)

// maxNoticeBytes is the size below which a message may be a notice.
const maxNoticeBytes = 1024

// errInterrupted is why a response is cancelled when the client asks for that.
var errInterrupted = clientGone("the client interrupted the response")

// handleNotice acts on a notice at once: it must not wait for the response that it is
// about, or for room under the limits. It reports whether the message was one.
func (s *socket) handleNotice(message []byte) (handled bool) {
	notice, ok := responses.ReadNotice(message)
	if ok && notice.IsInterrupt() {
		s.running.interrupt(notice.ResponseID)
	}
	return ok
}

// runningResponse is the latest response that a socket has begun to send.
type runningResponse struct {
	mu     sync.Mutex
	id     string
	cancel context.CancelCauseFunc
}

func (r *runningResponse) set(id string, cancel context.CancelCauseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.id = id
	r.cancel = cancel
}

// interrupt does nothing to a response that has ended: the client may not have seen its end yet.
func (r *runningResponse) interrupt(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancel != nil && r.id == id {
		r.cancel(errInterrupted)
	}
}
