package sim

import (
	"io"
	"net/http"
	"slices"
	"sync"
)

// Request is one HTTP request that a simulator received.
type Request struct {
	Method, Host, Path string
	Header             http.Header
	Body               []byte
}

// Recorder keeps what a simulator saw and the replies injected into it.
// Simulators embed it. The zero value is ready, and safe for concurrent use.
type Recorder struct {
	mu            sync.Mutex
	requests      []Request
	conversations []Conversation
	refusals      []string
	injected      map[string][]http.HandlerFunc
}

// Requests returns the requests for a path in order of arrival, refused ones
// included. The empty path selects all.
func (r *Recorder) Requests(path string) []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(req Request) bool {
		return path != "" && req.Path != path
	})
}

// Conversations returns the content of each chat request that was accepted.
func (r *Recorder) Conversations() []Conversation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.conversations)
}

// Refusals says why each refused request was refused. Injected failures are
// not refusals, so with a correct client this stays empty.
func (r *Recorder) Refusals() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.refusals)
}

// Forget drops the requests and conversations so far, which a long run has no
// room for. The refusals stay.
func (r *Recorder) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests, r.conversations = nil, nil
}

// Inject queues replies for the next requests to path, one each. A request
// must still pass the simulator's checks to get one.
func (r *Recorder) Inject(path string, replies ...http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.injected == nil {
		r.injected = map[string][]http.HandlerFunc{}
	}
	r.injected[path] = append(r.injected[path], replies...)
}

// Receive reads and records a request. It fails when the caller hung up first.
func (r *Recorder) Receive(req *http.Request) (Request, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return Request{}, err
	}
	received := Request{req.Method, req.Host, req.URL.Path, req.Header.Clone(), body}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, received)
	return received, nil
}

// NoteConversation records an accepted chat request.
func (r *Recorder) NoteConversation(c Conversation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conversations = append(r.conversations, c)
}

// NoteRefusal records why a request was refused.
func (r *Recorder) NoteRefusal(req Request, reason error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusals = append(r.refusals, req.Method+" "+req.Host+req.Path+": "+reason.Error())
}

// NextReply returns the oldest reply injected for path, or else usual.
func (r *Recorder) NextReply(path string, usual http.HandlerFunc) http.HandlerFunc {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue := r.injected[path]
	if len(queue) == 0 {
		return usual
	}
	r.injected[path] = queue[1:]
	return queue[0]
}
