package binary

import (
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

func TestWhatDoctorFindsBecomesTheGatewaysState(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, namedModel+"api_key = 'FAKE-live'")
	m.chat(http.StatusOK)
	m.on("models", refusing(http.StatusUnauthorized))
	wantCheck(t, m.examine(t), "fault provider moody", "HTTP 401")
	m.wantState(catalog.Failing, catalog.ByDoctor, "HTTP 401", "check api_key")

	m.on("models", answering(http.StatusOK, `{"data":[{"id":"m"}]}`))
	wantCheck(t, m.examine(t), "ok state moody", "ready, as of")
	m.wantState(catalog.Ready, catalog.ByDoctor)

	m.makeListPublic()
	m.on("chat/completions", refusing(http.StatusUnauthorized))
	m.chat(http.StatusUnauthorized)
	wantCheck(t, m.examine(t), "warning state moody", "HTTP 401")
	m.wantState(catalog.Failing, catalog.ByGeneration)
}

func TestAFaultUnderAnotherProxyIsNotTheGateways(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, namedModel+"api_key = 'FAKE-live'")
	m.chat(http.StatusOK)
	m.on("models", refusing(http.StatusUnauthorized))
	m.Env = append(m.Env, "HTTPS_PROXY="+m.server.URL)
	wantCheck(t, m.examine(t), "fault provider moody")
	m.wantState(catalog.Ready, catalog.ByGeneration)
}

func TestDoctorChecksATraeRealmForTheGatewayWithoutRenewingIt(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG, traesim.CN)
	w.trae.ExpireAccessToken(traesim.CN)
	defer w.unchanged(traesim.CN)()
	w = w.serve().traeFixture
	w.home.examine(t)
	w.wantVerdicts("global ready, cn not_checked")
	w.wantSent(traesim.ExchangePath, 0)
}
