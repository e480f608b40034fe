package simnet

import (
	"io"
	"net/http"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, handler http.Handler) *Net {
	t.Helper()
	network, err := Start(map[string]http.Handler{"served.test": handler})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(network.Close)
	return network
}

func TestOnlyTheGivenHostsAreServed(t *testing.T) {
	network := start(t, sim.Status(http.StatusOK, "{}"))
	for url, want := range map[string]bool{
		"https://served.test/":      true,
		"https://other.test/":       false,
		"https://served.test:8443/": false,
		"http://served.test/":       false,
	} {
		resp, err := network.Client().Get(url)
		if err == nil {
			resp.Body.Close()
		}
		if got := err == nil && resp.StatusCode == http.StatusOK; got != want {
			t.Errorf("%s served = %t (%v), want %t", url, got, err, want)
		}
	}
	got := slices.Sorted(slices.Values(network.Refused()))
	if want := []string{"CONNECT other.test:443", "CONNECT served.test:8443", "GET served.test"}; !slices.Equal(got, want) {
		t.Errorf("refused %q, want %q", got, want)
	}
}

func TestBrokenStreamsReachTheClientAsErrors(t *testing.T) {
	for name, reply := range map[string]http.Handler{"cut": sim.Cut("half"), "hung until Close": sim.Hang("half"), "severed": sim.Hang("half")} {
		t.Run(name, func(t *testing.T) {
			network := start(t, reply)
			resp, err := network.Client().Get("https://served.test/")
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			switch name {
			case "hung until Close":
				network.Close()
			case "severed":
				network.Sever()
			}
			if body, err := io.ReadAll(resp.Body); string(body) != "half" || err == nil {
				t.Errorf("read %q, %v; want half and an error", body, err)
			}
		})
	}
}
