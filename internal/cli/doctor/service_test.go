package doctor

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/providers"
)

func macChecker(t *testing.T) *checker {
	factory := providers.NewFactory("p", func() struct{} { return struct{}{} },
		func(providers.Env, struct{}) (providers.Provider, error) { return lister{}, nil })
	e := checkerOf(t, factory)
	e.service = &install.Service{Kind: "launchd"}
	e.shell.Getenv = func(string) string { return "" }
	e.installed.Sources = e.shell
	return e
}

func TestALoadedJobWithoutAProcessIsAFault(t *testing.T) {
	got := macChecker(t).checkService(install.State{Service: "failed", Socket: active, Enabled: true})
	if got.Verdict != Fault || !strings.HasSuffix(got.Message, "/logs/launchd.err.log") {
		t.Errorf("got %+v", got)
	}
}

func TestASystemProxyThatTheServiceDoesNotUseIsAWarning(t *testing.T) {
	e := macChecker(t)
	for url, advice := range map[string]string{"http://127.0.0.1:7890": `set network.proxy = "http://127.0.0.1:7890" in`, "": "set network.proxy in"} {
		got := e.checkVariables(install.State{SystemProxy: install.SystemProxy{Enabled: true, URL: url}})[0]
		if got.Verdict != Warning || !strings.HasPrefix(got.Fix, advice) {
			t.Errorf("got %+v, want the advice %s", got, advice)
		}
	}
	e.cfg.Network.Proxy = "http://127.0.0.1:7890"
	if got := e.checkVariables(install.State{SystemProxy: install.SystemProxy{Enabled: true}})[0]; got.Verdict != OK {
		t.Errorf("with network.proxy, got %+v", got)
	}
}
