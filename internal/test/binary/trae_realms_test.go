package binary

import (
	"net/http"
	"slices"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// realmState is what a gateway should say of one realm.
type realmState struct {
	configured, up   bool
	fault            string
	renewed, refused float64
}

func (g *traeGateway) wantRealm(region traesim.Region, want realmState) {
	g.t.Helper()
	listed := parse[struct {
		Data []catalog.Status `json:"data"`
	}](g.t, g.get("/v1/providers")).Data
	status := parse[statusResult](g.t, g.run("status").succeeds()).Daemon.Providers
	for source, all := range map[string][]catalog.Status{"/v1/providers": listed, "status": status} {
		realms := all[0].Realms
		got := realms[slices.IndexFunc(realms, func(r catalog.RealmStatus) bool { return r.Realm == region.Realm() })]
		var fault string
		if got.LastError != nil {
			fault = got.LastError.Code
		}
		if got.Configured != want.configured || got.Available != want.up || fault != want.fault {
			g.t.Errorf("%s says %+v with the fault %q, want %+v", source, got, fault, want)
		}
	}

	var up, expiry float64
	if want.up {
		up = 1
	}
	if want.configured {
		expiry = float64(g.trae.Account(region).RefreshExpiresAt.Unix())
	}
	labels := `{provider="trae",realm="` + region.Realm() + `"`
	g.wantMetric("provider_up"+labels+"}", up)
	g.wantMetric("credential_expiry_timestamp_seconds"+labels+"}", expiry)
	g.wantMetric("token_refreshes_total"+labels+`,result="success"}`, want.renewed)
	g.wantMetric("token_refreshes_total"+labels+`,result="error"}`, want.refused)
}

func TestSignInsApplyAtOnceAndEachRealmHasItsOwnState(t *testing.T) {
	t.Parallel()
	g := newTraeFixture(t, traesim.CN).with("X_ADAPTER_TRAE_MODEL_CACHE_TTL_MS=0").serve()
	g.chat(t.Context(), traesim.SG).want(t, http.StatusUnauthorized, "missing_trae_credentials")
	g.wantRealm(traesim.SG, realmState{})

	g.importAccount(traesim.NewAccount(traesim.SG))
	g.answers(traesim.SG)
	g.wantRealm(traesim.SG, realmState{configured: true, up: true})
	g.wantRealm(traesim.CN, realmState{})

	g.login(traesim.CN).succeeds()
	g.answers(traesim.CN)
	g.trae.ExpireAccessToken(traesim.CN)
	g.answers(traesim.CN)
	renewed := realmState{configured: true, up: true, renewed: 1}
	g.wantRealm(traesim.CN, renewed)
	g.wantRealm(traesim.SG, realmState{configured: true, up: true})

	g.trae.ExpireAccessToken(traesim.SG)
	g.trae.Inject(traesim.ExchangePath, g.accountError(401, "20101"))
	g.chat(t.Context(), traesim.SG).want(t, http.StatusUnauthorized, "expired_trae_credentials")
	g.wantRealm(traesim.SG, realmState{configured: true, fault: "expired_trae_credentials", refused: 1})
	g.wantRealm(traesim.CN, renewed)
	g.answers(traesim.CN)

	g.login(traesim.SG).succeeds()
	g.wantRealm(traesim.SG, realmState{configured: true, up: true, refused: 1})
	g.answers(traesim.SG)
}

func TestANewSignInOutdatesWhatTheGatewayRemembers(t *testing.T) {
	t.Parallel()
	g := signedInFixture(t, traesim.SG).serve()
	g.answers(traesim.SG)
	g.trae.ExpireAccessToken(traesim.SG)
	g.trae.Inject(traesim.ExchangePath, g.accountError(401, "20101"))
	g.chat(t.Context(), traesim.SG).want(t, http.StatusUnauthorized, "expired_trae_credentials")
	g.wantMetric(`provider_up{provider="trae",realm="global"}`, 0)

	g.importAccount(traesim.NewAccount(traesim.US))
	g.wantRealm(traesim.US, realmState{configured: true, up: true, refused: 1})
	g.answers(traesim.US)
	g.wantHosts(traesim.BatchCatalogPath, traesim.SG.DataHost(), traesim.US.DataHost())
}
