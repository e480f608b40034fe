package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// faultOdds is one fault in so many generations.
const faultOdds = 25

// faults spoil some of the simulators' replies.
type faults struct {
	made atomic.Int64
	open atomic.Int64 // upstream requests in progress, spoiled or not
}

func (f *faults) wrap(upstream http.Handler) http.Handler {
	generations := []string{openaisim.ChatPath, anthropicsim.MessagesPath, traesim.ChatPath, doubaosim.CompletionPath}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.open.Add(1)
		defer f.open.Add(-1)
		if !slices.Contains(generations, r.URL.Path) || rand.N(faultOdds) > 0 {
			upstream.ServeHTTP(w, r)
			return
		}
		f.made.Add(1)
		spoil(w, r, upstream)
	})
}

func spoil(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
	kind := rand.N(20)
	if kind < 6 {
		_, _ = io.Copy(io.Discard, r.Body)
		status := [...]int{http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests}[kind%3]
		sim.Status(status, `{"error":{"message":"simulated fault"}}`, "Retry-After", "0")(w, r)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	upstream.ServeHTTP(&cutWriter{ResponseWriter: w, left: rand.N(3000), cut: cancel}, r.WithContext(ctx))
	switch {
	case kind < 7: // silence
		<-r.Context().Done()
	case kind < 13:
		panic(http.ErrAbortHandler)
	default: // the stream ends in good order, too early
	}
}

// A cutWriter passes on so many bytes, and then tells the handler that its client is gone.
type cutWriter struct {
	http.ResponseWriter
	left int
	cut  func()
}

func (w *cutWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	if w.left -= n; n < len(p) {
		w.cut()
		_ = http.NewResponseController(w.ResponseWriter).Flush()
		err = io.ErrClosedPipe
	}
	return n, err
}

func (w *cutWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// disturb takes turns, until period ends, to expire Trae's token and to reload.
func (s *soak) disturb(ctx, period context.Context) {
	home := s.gateway.home
	for turn := 0; pause(period, 1500*time.Millisecond); turn++ {
		if turn%2 == 0 {
			s.sims.trae.ExpireAccessToken(traesim.SG)
			continue
		}
		s.reloads++
		if err := home.Write(configFile, s.config()); err != nil {
			s.ledger.noteBroken(err.Error())
		} else if out, err := home.Command(ctx, home.Binary, "reload").CombinedOutput(); err != nil {
			s.ledger.noteBroken(fmt.Sprintf("reload: %v: %s", err, out))
		}
	}
}
