//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func TestMetricsPassPromtoolAndHoldNothingPrivate(t *testing.T) {
	t.Parallel()
	promtool := need(t, "promtool", "install Prometheus (Debian: apt-get install prometheus)")
	const prompt, answer, mistyped = "a private question", "a private answer", "a-private-model-name"
	const turn = `[{"role":"user","content":"` + prompt + `"}]`
	bodies := map[string]string{
		"/v1/chat/completions": `{"model":%q,"messages":` + turn + `}`,
		"/v1/responses":        `{"model":%q,"input":` + turn + `}`,
		"/v1/messages":         `{"model":%q,"max_tokens":100,"messages":` + turn + `}`,
	}

	for _, provider := range providers {
		t.Run(provider.name, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			upstream := provider.setUp(t, h, sim.Say(answer))
			gateway := h.serve(t)
			for path, body := range bodies {
				for model, want := range map[string]int{upstream.model: http.StatusOK, mistyped: http.StatusNotFound} {
					if status, reply := fetch(t, gateway.URL+path, fmt.Sprintf(body, model)); status != want {
						t.Fatalf("%s for %s: %d %s, want %d", path, model, status, reply, want)
					}
				}
			}

			_, metrics := fetch(t, gateway.URL+"/metrics", "")
			counted := regexp.MustCompile(`(?m)^x_adapter_requests_total\{.*model="` + regexp.QuoteMeta(upstream.model) + `".*\} 1$`)
			if got := len(counted.FindAllString(metrics, -1)); got != len(bodies) {
				t.Errorf("%d series count one request to %s, want one for each protocol:\n%s", got, upstream.model, metrics)
			}
			wantNone(t, "/metrics", metrics, append(upstream.secrets, clientKey, prompt, answer, mistyped)...)

			lint := exec.Command(promtool, "check", "metrics")
			lint.Stdin = strings.NewReader(metrics)
			if out, err := lint.CombinedOutput(); err != nil {
				t.Errorf("promtool check metrics: %v\n%s", err, out)
			}
		})
	}
}
