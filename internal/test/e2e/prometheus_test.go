//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const installPrometheus = "install Prometheus (Debian: apt-get install prometheus)"

func TestPrometheusRulesPassTheirCases(t *testing.T) {
	t.Parallel()
	promtool := need(t, "promtool", installPrometheus)
	for _, args := range [][]string{{"check", "config", "../../../deploy/prometheus.yml"}, {"test", "rules", "../../../deploy/alerts_test.yml"}} {
		if out, err := exec.Command(promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %q: %v\n%s", args, err, out)
		}
	}
}

func TestPrometheusScrapesAndAnswersEveryQuery(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	trae := importTrae(t, h, sim.Say("hello"))
	relay := declareMeteredEndpoint(t, h)
	gateway := h.serve(t)
	h.run(t, ".", h.Binary, "provider", "quota", "relay")
	ask := func(model string, want int) {
		t.Helper()
		body := fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"hi"}]}`, model)
		if status, reply := fetch(t, gateway.URL+"/v1/chat/completions", body); status != want {
			t.Fatalf("%s: %d %s, want %d", model, status, reply, want)
		}
	}

	// All this is before the first scrape, which never sees these counters at zero.
	relay.Inject(openaisim.ChatPath, sim.Hang())
	ask("relay-"+openaisim.Model, http.StatusGatewayTimeout)
	ask("relay-mistyped", http.StatusNotFound)
	for range 3 {
		ask("doubao-work-auto", http.StatusUnauthorized) // it is not set up
	}
	p := startPrometheus(t, h, gateway.URL)
	p.await(t, `ALERTS{alertname="XAdapterStreamTimeouts",alertstate="firing",provider="relay"}`)
	p.await(t, `x_adapter:generations:count15m{provider="relay",result="error"} == 1`)
	p.await(t, `x_adapter_generations_total{provider="trae",result="error"} == 0`)

	h.run(t, ".", h.Binary, "trae", "refresh", "--realm", "global")
	ask(trae.model, http.StatusOK)
	p.await(t, `x_adapter:generations:count15m{provider="trae",result="success"} == 1`)

	t.Run("rules", func(t *testing.T) {
		alerts := 0
		for _, rule := range p.rules(t) {
			if rule.LastError != "" {
				t.Errorf("%s: %s", rule.Name, rule.LastError)
			}
			if faults := p.faults(t, rule.Query, rule.Annotations.Summary); len(faults) > 0 {
				t.Errorf("%s: %q", rule.Name, faults)
			}
			if rule.Type != "alerting" {
				continue
			}
			alerts++
			if holds := len(p.query(t, rule.Query)) > 0; holds != (rule.Name == "XAdapterStreamTimeouts") {
				t.Errorf("after one timeout, the condition of %s is %t", rule.Name, holds)
			}
			wantRemedyAndCases(t, rule)
		}
		if want := strings.Count(shipped(t, "deploy/alerts.yml"), "- alert:"); alerts != want {
			t.Errorf("Prometheus has %d alerts, want %d", alerts, want)
		}
	})

	t.Run("dashboard", func(t *testing.T) {
		var dashboard struct {
			Templating struct{ List []struct{ Name, Type string } }
			Panels     []struct {
				Title      string
				Datasource struct{ UID string }
				Targets    []struct{ Expr, LegendFormat string }
			}
		}
		check(t, json.Unmarshal([]byte(shipped(t, "deploy/grafana-dashboard.json")), &dashboard))
		variables := dashboard.Templating.List
		if len(dashboard.Panels) == 0 || len(variables) != 1 || variables[0].Type != "datasource" {
			t.Fatalf("want panels, and the data source as the one variable: %+v", dashboard)
		}
		for _, panel := range dashboard.Panels {
			if len(panel.Targets) == 0 || panel.Datasource.UID != "${"+variables[0].Name+"}" {
				t.Errorf("%s has no query, or another data source", panel.Title)
			}
			for _, target := range panel.Targets {
				expr := strings.ReplaceAll(target.Expr, "$__rate_interval", "2m")
				if faults := p.faults(t, expr, target.LegendFormat); len(faults) > 0 || len(p.query(t, expr)) == 0 {
					t.Errorf("%s shows nothing or has faults: %s: %q", panel.Title, expr, faults)
				}
			}
		}
	})

	t.Run("a wrong query is found", func(t *testing.T) {
		for _, wrong := range [][2]string{
			{`up or x_adapter_nothing_total`},
			{`x_adapter_requests_total{status!="200"}`},
			{`x_adapter_generations_total{result="failure"}`},
			{`sum by (model) (x_adapter_generations_total)`},
			{`up and on (host) up`},
			{`up`, `{{provider}}`},
			{`up`, `{{ $labels.provider }}`},
			{`rate(up)`},
		} {
			if len(p.faults(t, wrong[0], wrong[1])) == 0 {
				t.Errorf("%q passed", wrong)
			}
		}
	})

	t.Run("a bad file and a stop are seen", func(t *testing.T) {
		check(t, h.Write(".x-adapter/config.toml", "[server\n"))
		p.await(t, `ALERTS{alertname="XAdapterReloadFailed"}`)
		check(t, gateway.Stop())
		p.await(t, `ALERTS{alertname="XAdapterDown"}`)
	})
}

// declareMeteredEndpoint gives the gateway a provider with a key, a quota and a short limit.
func declareMeteredEndpoint(t *testing.T, h *home) *openaisim.Server {
	t.Helper()
	const key = "sk-FAKE-upstream-key"
	endpoint, routes := openaisim.New(sim.Say("hello"), key), http.NewServeMux()
	routes.Handle("/", endpoint)
	routes.Handle("/v1/quota", sim.Status(http.StatusOK, `{"remaining":12.5}`))
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	check(t, h.Declare("relay", server.URL+"/v1", key))
	check(t, h.Write(".x-adapter/config.toml", h.read(t, ".x-adapter/config.toml")+"quota_path = 'quota'\nfirst_event_timeout = '200ms'\n"))
	return endpoint
}

func wantRemedyAndCases(t *testing.T, rule prometheusRule) {
	t.Helper()
	_, anchor, _ := strings.Cut(rule.Annotations.Runbook, "/docs/troubleshooting.md#")
	anchors := strings.ReplaceAll(strings.ToLower(shipped(t, "docs/troubleshooting.md")), " ", "-")
	if anchor == "" || !strings.Contains(anchors, "#-"+anchor+"\n") {
		t.Errorf("%s links to %q, which is no heading of docs/troubleshooting.md", rule.Name, rule.Annotations.Runbook)
	}
	for kind, pattern := range map[string]string{"fires": `\s+exp_alerts:\s+- `, "stays quiet": `, exp_alerts: \[\]`} {
		if !regexp.MustCompile("alertname: " + rule.Name + pattern).MatchString(shipped(t, "deploy/alerts_test.yml")) {
			t.Errorf("alerts_test.yml has no case in which %s %s", rule.Name, kind)
		}
	}
}

func shipped(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../..", name))
	check(t, err)
	return string(data)
}

// prometheusServer is the address of a running Prometheus.
type prometheusServer string

// startPrometheus uses the shipped configuration, but for the port and the pace.
func startPrometheus(t *testing.T, h *home, gatewayURL string) prometheusServer {
	t.Helper()
	var usual struct{ URL string }
	check(t, json.Unmarshal([]byte(newHome(t).run(t, ".", h.Binary, "config", "client")), &usual))
	config, target := shipped(t, "deploy/prometheus.yml"), strings.TrimPrefix(usual.URL, "http://")
	if !strings.Contains(config, `"`+target+`"`) {
		t.Fatalf("prometheus.yml does not scrape the default address, %s", target)
	}
	check(t, h.Write("prometheus.yml", strings.NewReplacer(target, strings.TrimPrefix(gatewayURL, "http://"), "_interval: 30s", "_interval: 1s").Replace(config)))
	check(t, h.Write("alerts.yml", shipped(t, "deploy/alerts.yml")))

	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	check(t, free.Close())
	var log strings.Builder
	cmd := h.Command(t.Context(), need(t, "prometheus", installPrometheus),
		"--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address="+address)
	cmd.Stderr = &log
	check(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // the end of the test's context has killed it
			t.Logf("Prometheus's log:\n%s", &log)
		}
	})
	return prometheusServer("http://" + address)
}

// askPrometheus calls the HTTP API. A refusal is an error too.
func askPrometheus[T any](p prometheusServer, path string, query url.Values) (data T, err error) {
	resp, err := http.Get(string(p) + "/api/v1/" + path + "?" + query.Encode())
	if err != nil {
		return data, err
	}
	defer resp.Body.Close()
	var reply struct {
		Data  T
		Error string
	}
	if err = json.NewDecoder(resp.Body).Decode(&reply); err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", resp.Status, reply.Error)
	}
	return reply.Data, err
}

func (p prometheusServer) evaluate(expr string) ([]json.RawMessage, error) {
	data, err := askPrometheus[struct{ Result []json.RawMessage }](p, "query", url.Values{"query": {expr}})
	return data.Result, err
}

func (p prometheusServer) query(t *testing.T, expr string) []json.RawMessage {
	t.Helper()
	samples, err := p.evaluate(expr)
	check(t, err)
	return samples
}

func (p prometheusServer) await(t *testing.T, expr string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if samples, err := p.evaluate(expr); len(samples) > 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s gives nothing: %v", expr, err)
		}
	}
}

type prometheusRule struct {
	Name, Type, Query, LastError string
	Annotations                  struct {
		Summary string
		Runbook string `json:"runbook_url"`
	}
}

func (p prometheusServer) rules(t *testing.T) (rules []prometheusRule) {
	t.Helper()
	data, err := askPrometheus[struct {
		Groups []struct{ Rules []prometheusRule }
	}](p, "rules", nil)
	check(t, err)
	for _, group := range data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// faults evaluates a query, and names each metric, label and label value in it or in its caption
// that has not been scraped. To Prometheus those are no error, only an empty result.
func (p prometheusServer) faults(t *testing.T, expr, caption string) (faults []string) {
	t.Helper()
	if _, err := p.evaluate(expr); err != nil {
		return []string{err.Error()}
	}
	captured := func(pattern, text string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			names = append(names, strings.Fields(strings.ReplaceAll(match[1], ",", " "))...)
		}
		return names
	}
	wantLabels := func(names []string, series []map[string]string) {
		for _, name := range names {
			if !slices.ContainsFunc(series, func(labels map[string]string) bool { return labels[name] != "" }) {
				faults = append(faults, "no label "+name)
			}
		}
	}

	const labelList = `\b(?:by|without|on|ignoring|group_left|group_right) *\(([^)]*)\)`
	// Without label lists, ranges, calls and operators, each remaining name is a metric's.
	selectors := regexp.MustCompile(labelList+`|\[\w+\]|\w+ *\(|\b(?:and|or|unless|offset|bool)\b`).ReplaceAllString(
		regexp.MustCompile(`\w+ +`+labelList).ReplaceAllString(expr, " "), " ")
	var all []map[string]string
	for _, selector := range regexp.MustCompile(`\b[a-zA-Z_][\w:]*(?:\{[^}]*\})?`).FindAllString(selectors, -1) {
		series, err := askPrometheus[[]map[string]string](p, "series", url.Values{"match[]": {selector}})
		if check(t, err); len(series) == 0 {
			faults = append(faults, "no series "+selector)
		}
		wantLabels(captured(`(\w+) *[=!][=~]? *"`, selector), series)
		all = append(all, series...)
	}
	wantLabels(slices.Concat(captured(labelList, expr), captured(`(?:\{\{|\$labels\.)(\w+)`, caption)), all)
	return faults
}
