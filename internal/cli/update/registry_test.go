package update

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// drip is a registry that sends a byte at each interval, for ever.
type drip struct {
	interval time.Duration
	ctx      context.Context
}

func (d drip) RoundTrip(req *http.Request) (*http.Response, error) {
	d.ctx = req.Context()
	return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: d}, nil
}

func (d drip) Read([]byte) (int, error) {
	select {
	case <-time.After(d.interval):
		return 1, nil
	case <-d.ctx.Done():
		return 0, d.ctx.Err()
	}
}

func (drip) Close() error { return nil }

func TestATransferThatNeverEndsIsGivenUp(t *testing.T) {
	for interval, want := range map[time.Duration]string{time.Minute: "nothing came for 30s", 20 * time.Second: "not done after 30m"} {
		synctest.Test(t, func(t *testing.T) {
			r := registry{base: &url.URL{Scheme: "https", Host: "registry.test"}, transport: drip{interval: interval}}
			if _, err := r.latest(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with a byte each %v: got %v, want %q", interval, err, want)
			}
		})
	}
}

func TestVersionsCompareAsNumbers(t *testing.T) {
	rising := []string{"0.2.0", "0.9.0", "0.10.0-rc.2", "0.10.0-rc.10", "0.10.0", "1.0.0"}
	for i, a := range rising {
		for j, b := range rising {
			if !isVersion(a) || higher(a, b) != (i > j) {
				t.Errorf("higher(%s, %s) is %v", a, b, higher(a, b))
			}
		}
	}
}
