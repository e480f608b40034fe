package binary

import (
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

func (w *traeFixture) refresh(region traesim.Region) *traeProcess {
	w.t.Helper()
	return w.run("trae", "refresh", "--realm", region.Realm())
}

// lapsedAccount has an access token whose time has run out.
func lapsedAccount(region traesim.Region) traesim.Account {
	account := traesim.NewAccount(region)
	account.ExpiresAt = time.Now().Add(-time.Hour).Truncate(time.Second)
	return account
}

func TestTraeRefreshRotatesBothTokensAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	for _, region := range []traesim.Region{traesim.SG, traesim.US, traesim.CN} {
		t.Run(string(region), func(t *testing.T) {
			w := signedInFixture(t, region)
			before := w.saved(region)
			w.refresh(region).succeeds()
			got := compact(w.refresh(region).succeeds())
			want := `{"refreshed":true,"provider":"trae","realm":"` + region.Realm() + `","expires_at":` + sim.JSON(w.trae.Account(region).ExpiresAt.UnixMilli()) + "}"
			if got != want {
				t.Errorf("output = %s\nwant     %s", got, want)
			}
			w.wantExchanges(region, 2)
			w.wantHosts("", region.AccountHost())
			after := w.saved(region)
			if after.Auth = before.Auth; after != before {
				t.Errorf("more than the tokens changed: %+v", after)
			}
		})
	}
}

// crowd sends 50 requests through two gateways. The exchange that they cause is
// held until all are under way and ready says so.
func crowd(t *testing.T, gateways [2]*traeGateway, ready func() bool) {
	t.Helper()
	spent, release := gateways[0].trae.HoldExchange()
	defer release()
	var written atomic.Int32
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { written.Add(1) }})
	replies := make([]<-chan gatewayReply, 50)
	for i := range replies {
		replies[i] = gateways[i%2].chatInBackground(ctx, traesim.SG)
	}
	awaitValue(t, "the token is spent", spent)
	until(t, "all requests are under way", func() bool { return written.Load() == 50 && ready() })
	release()
	for _, reply := range replies {
		(<-reply).want(t, http.StatusOK, "")
	}
}

func TestFiftyRefusedRequestsInTwoProcessesCostOneExchange(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	gateways := [2]*traeGateway{w.serve(), w.serve()}
	for _, g := range gateways {
		g.answers(traesim.SG)
	}
	w.trae.ExpireAccessToken(traesim.SG)
	crowd(t, gateways, func() bool { return len(w.trae.Requests(traesim.ChatPath)) >= 2+50 })
	w.wantExchanges(traesim.SG, 1)
	w.wantSent(traesim.ChatPath, 2+50+50)
}

func TestFiftyRequestsWithALapsedTokenInTwoProcessesCostOneExchange(t *testing.T) {
	t.Parallel()
	w, account := newTraeFixture(t), lapsedAccount(traesim.SG)
	w.importAccount(account)
	gateways := [2]*traeGateway{w.serve(), w.serve()}
	w.wantSent("", 0)
	crowd(t, gateways, func() bool { return true })
	w.wantExchanges(traesim.SG, 1)
	w.wantSent(traesim.ChatPath, 50)
	for _, req := range w.trae.Requests("") {
		if req.Header.Get("x-ide-token") == account.AccessToken {
			t.Errorf("the lapsed token went to %s", req.Path)
		}
	}
}

func TestARefusalThatArrivesAfterTheRefreshCostsNoExchange(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	g := w.serve()
	arrived, refreshed := make(chan struct{}), make(chan struct{})
	w.trae.Inject(traesim.ChatPath, func(rw http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-refreshed:
			w.dataError(http.StatusUnauthorized, 1001)(rw, r)
		case <-r.Context().Done():
		}
	})
	reply := g.chatInBackground(t.Context(), traesim.SG)
	awaitValue(t, "the request has arrived", arrived)
	w.refresh(traesim.SG).succeeds()
	close(refreshed)
	(<-reply).want(t, http.StatusOK, "")
	w.wantExchanges(traesim.SG, 1)
}

func TestAFailedExchangeIsSentOnceAndChangesNoFile(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	elsewhere := "https://grow-normal.trae.ai" + traesim.ExchangePath
	for i, tt := range []struct {
		name, code string
		reply      http.HandlerFunc
	}{
		{"400", "expired_trae_credentials", w.accountError(400, "20101")},
		{"401", "expired_trae_credentials", w.accountError(401, "20324")},
		{"403", "expired_trae_credentials", w.accountError(403, "20403")},
		{"429", "trae_refresh_failed", w.accountError(429, "1")},
		{"503", "trae_refresh_failed", w.accountError(503, "1")},
		{"an error under 200", "trae_refresh_failed", w.accountError(200, "1")},
		{"no token", "trae_refresh_failed", sim.Status(200, `{"Result":{}}`)},
		{"not JSON", "trae_refresh_failed", w.trae.Echo(func(message string) http.HandlerFunc { return sim.Status(200, message) })},
		{"half a reply", "trae_refresh_failed", sim.Cut(`{"Result":{"Token":"`)},
		{"redirect", "trae_refresh_failed", sim.Status(307, "", "Location", elsewhere)},
		{"network", "trae_refresh_failed", w.severed},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := w.in(t)
			defer w.unchanged(traesim.SG)()
			w.trae.Inject(traesim.ExchangePath, tt.reply)
			w.refresh(traesim.SG).fails(tt.code)
			w.wantSent(traesim.ExchangePath, i+1)
		})
	}
	w.wantHosts("", traesim.SG.AccountHost())
}

func TestAnExchangeThatTimesOutChangesNothingAndIsNotRetried(t *testing.T) {
	t.Parallel()
	withRisingLimit(t, func(limit time.Duration) bool {
		w := signedInFixture(t, traesim.SG).with(inMillis("X_ADAPTER_TRAE_AUTH_TIMEOUT_MS", limit))
		defer w.unchanged(traesim.SG)()
		w.trae.Inject(traesim.ExchangePath, sim.Hang())
		p := w.refresh(traesim.SG)
		p.exitCode()
		if len(w.trae.Requests(traesim.ExchangePath)) == 0 {
			return false
		}
		p.fails("trae_refresh_failed")
		w.wantSent(traesim.ExchangePath, 1)
		w.wantHosts("", traesim.SG.AccountHost())
		return true
	})
}

func TestAGatewayReportsAFailedExchangeAndReplaysNothing(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	g := w.serve()
	g.answers(traesim.SG)
	defer w.unchanged(traesim.SG)()
	w.trae.ExpireAccessToken(traesim.SG)
	w.trae.Inject(traesim.ExchangePath, w.accountError(500, "1"), w.accountError(401, "20101"))
	g.chat(t.Context(), traesim.SG).want(t, http.StatusBadGateway, "trae_refresh_failed")
	g.chat(t.Context(), traesim.SG).want(t, http.StatusUnauthorized, "expired_trae_credentials")
	w.wantSent(traesim.ExchangePath, 2)
	w.wantSent(traesim.ChatPath, 1+2)
}

func TestAnExpiredRefreshTokenIsNotSent(t *testing.T) {
	t.Parallel()
	w, account := newTraeFixture(t), lapsedAccount(traesim.SG)
	account.RefreshExpiresAt = account.ExpiresAt
	w.importAccount(account)
	defer w.unchanged(traesim.SG)()
	if stderr := w.refresh(traesim.SG).fails("expired_trae_credentials"); !strings.Contains(stderr, "x-adapter trae ") {
		t.Errorf("no remedy in %q", stderr)
	}
	w.serve().chat(t.Context(), traesim.SG).want(t, http.StatusUnauthorized, "expired_trae_credentials")
	w.wantSent("", 0)
}
