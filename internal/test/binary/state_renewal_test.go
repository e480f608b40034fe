package binary

import (
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

func TestARenewalOfTraesTokenClearsOnlyARefusal(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	renewAndWant := func(verdict string) {
		t.Helper()
		w.home.ok(t, "trae", "refresh", "--realm", "global")
		w.wantVerdicts("global " + verdict + ", cn not_signed_in")
	}
	w.home.ok(t, "provider", "test", "trae")
	renewAndWant("ready")
	renewAndWant("ready")

	w.trae.ExpireAccessToken(traesim.SG)
	w.trae.Inject(traesim.ExchangePath, w.accountError(http.StatusUnauthorized, "20101"))
	w.home.cli(t, "provider", "test", "trae")
	w.wantVerdicts("global failing, cn not_signed_in")
	renewAndWant("not_checked")

	w.home.ok(t, "provider", "test", "trae")
	again := traesim.NewAccount(traesim.SG)
	again.AccessToken += "-again"
	again.RefreshToken += "-again"
	w.importAccount(again)
	renewAndWant("not_checked")
}
