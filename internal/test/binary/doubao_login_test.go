package binary

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
)

// The login itself needs a browser, and is tested in internal/test/e2e.

func TestDoubaoRefreshAsksTheService(t *testing.T) {
	doubao := doubaosim.New(sim.Say("hello"))
	server := httptest.NewServer(doubao)
	defer server.Close()
	defer doubao.Close()
	h, account := newHome(t), doubao.Account()
	wantSource := func(source string) {
		t.Helper()
		output := h.ok(t, "doubao", "refresh")
		wantText(t, output, `"refreshed": true`, `"source": "`+source+`"`, `"device_id"`)
		for cookie := range strings.SplitSeq(account.Cookie, "; ") {
			if _, value, _ := strings.Cut(cookie, "="); strings.Contains(output, value) {
				t.Errorf("a cookie is in:\n%s", output)
			}
		}
	}

	h.Env = []string{"DOUBAO_BASE_URL=" + server.URL}
	wantText(t, h.fails(t, "missing_doubao_credentials", "doubao", "refresh"), "x-adapter doubao login")
	h.write(t, doubaosim.ConfigFile, account.Config())
	wantSource("config_file")
	h.Env = account.Env(server.URL)
	wantSource("env")
	wantText(t, h.ok(t, "doubao", "models"), "doubao-work-auto\t", "doubao-work-gpt-sol\t")
	if refusals := doubao.Refusals(); len(refusals) > 0 {
		t.Errorf("Doubao refused: %q", refusals)
	}

	h.Env = slices.Concat(h.Env, []string{"X_ADAPTER_DOUBAO_COOKIE=sessionid=expired"})
	wantText(t, h.fails(t, "invalid_doubao_credentials", "doubao", "refresh"), "X_ADAPTER_DOUBAO_COOKIE")
}

func TestALoginWithoutADeviceIDGetsAWarning(t *testing.T) {
	doubao := doubaosim.New(sim.Say("hello"))
	server := httptest.NewServer(doubao)
	defer server.Close()
	defer doubao.Close()
	h := newHome(t)
	h.Env = []string{"DOUBAO_BASE_URL=" + server.URL}
	for want, account := range map[bool]doubaosim.Account{false: doubao.Account(), true: {Cookie: "sessionid=FAKE-SESSION"}} {
		doubao.SetAccount(account)
		h.write(t, doubaosim.ConfigFile, account.Config())
		if _, stderr, exit := h.cli(t, "doubao", "refresh"); exit != 0 || strings.Contains(stderr, "no device ID") != want {
			t.Errorf("with the query %v: exit %d, %s", account.Query, exit, stderr)
		}
	}
}

func TestDoubaoLoginRefusesATimeoutOfZero(t *testing.T) {
	newHome(t).fails(t, "invalid_usage", "doubao", "login", "--timeout-ms", "0", "--chrome", "/no/such/chrome")
}
