package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/metrics"
)

// Only a decoder that waits can show the limit, so this test bypasses the router.
func TestLargeBodiesAreDecodedFourAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(nil, metrics.New(), nil)
		var begun atomic.Int32
		proceed := make(chan struct{})
		defer close(proceed)
		send := func(size int) {
			r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(strings.Repeat(" ", size)))
			r.Header.Set("Content-Type", "application/json")
			x, leave := g.begin(httptest.NewRecorder(), r)
			defer leave()
			_ = g.readRequest(x, func([]byte) (*wire.Request, error) {
				begun.Add(1)
				<-proceed
				return nil, io.ErrUnexpectedEOF
			})
		}
		wantBegun := func(want int32, when string) {
			t.Helper()
			if synctest.Wait(); begun.Load() != want {
				t.Errorf("%s, %d have begun, want %d", when, begun.Load(), want)
			}
		}

		for range 6 {
			go send(16<<10 + 1)
		}
		wantBegun(4, "of six large bodies")
		proceed <- struct{}{}
		wantBegun(5, "once one has failed")
		go send(16 << 10)
		wantBegun(6, "with a small one besides")
	})
}
