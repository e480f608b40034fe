package binary

import (
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// The simulator's install has a stale manifest and two device keys, and it renews
// a token only for the client ID, the platform and the key that own it.
func TestEachEditionIsImportedRenewedAndAnswers(t *testing.T) {
	t.Parallel()
	for name, account := range map[string]traesim.Account{
		"Global":      lapsedAccount(traesim.SG),
		"CN":          lapsedAccount(traesim.CN),
		"SOLO Global": lapsedAccount(traesim.SG).AsSolo(),
		"SOLO CN":     lapsedAccount(traesim.CN).AsSolo(),
	} {
		t.Run(name, func(t *testing.T) {
			w := newTraeFixture(t)
			w.trae.SetAccount(account)
			w.trae.SetQueue(340, 2)
			manifest, err := account.Install(w.home.Dir)
			mustWork(t, err)
			w = w.with(manifest)
			w.run("trae", "import", "--realm", account.Region.Realm()).succeeds()
			w.serve().answers(account.Region)
			w.wantExchanges(account.Region, 1)
		})
	}
}

func TestAStoredStaleVersionCodeIsNotSent(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.CN)
	file := authFile(traesim.CN)
	w.home.write(t, file, strings.Replace(w.home.read(t, file), w.saved(traesim.CN).Product.VersionCode, traesim.StaleVersionCode, 1))
	defer w.unchanged(traesim.CN)()
	w.serve().answers(traesim.CN)
}

func TestEachProtocolIsToldToCompact(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	g := w.serve()
	for path, words := range map[string]string{
		"/v1/chat/completions": "context_length_exceeded",
		"/v1/responses":        "context_length_exceeded",
		"/v1/messages":         `"prompt is too long`,
	} {
		w.trae.Inject(traesim.ChatPath, w.eventError(4026, traeMetadata))
		reply := g.send(t.Context(), http.MethodPost, path, traeRequest(traesim.SG, `,"max_tokens":99`))
		if reply.status != http.StatusBadRequest {
			t.Errorf("%s answered %d", path, reply.status)
		}
		wantText(t, reply.body, words, "4026")
	}
}

func TestAFirewallsPageSpendsNoToken(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	g := w.serve()
	reply, _ := g.chatAgainst(t, sim.Status(http.StatusForbidden, "<html>Blocked</html>"))
	reply.want(t, http.StatusBadGateway, "upstream_invalid_response")
	w.wantSent(traesim.ChatPath, 1)
	w.wantSent(traesim.ExchangePath, 0)
}
