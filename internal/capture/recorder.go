// Package capture records whole exchanges, for as long as the user has asked: the client's
// request, each call to an upstream, and the reply. No credential reaches a file.
package capture

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"time"
)

// Dir returns the directory of the captures.
func Dir(dataDir string) string { return filepath.Join(dataDir, "captures") }

// State describes a capture that is running.
type State struct {
	// Until is when it ends by itself.
	Until time.Time `json:"until"`
	// Error is why the latest exchange could not be saved.
	Error string `json:"error,omitzero"`
}

// Recorder is the gateway's switch for capturing. A nil Recorder is always off.
type Recorder struct {
	state atomic.Pointer[State]
}

type recorderKey struct{}

// With returns a context in which requests find r.
func With(ctx context.Context, r *Recorder) context.Context {
	return context.WithValue(ctx, recorderKey{}, r)
}

// From returns the Recorder of ctx, or nil.
func From(ctx context.Context) *Recorder {
	r, _ := ctx.Value(recorderKey{}).(*Recorder)
	return r
}

// State returns nil unless a capture is running.
func (r *Recorder) State() *State {
	if r == nil {
		return nil
	}
	return r.state.Load()
}
