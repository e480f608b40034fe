package opencode_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
)

func models(t *testing.T, p provider, refresh bool) []providers.Model {
	t.Helper()
	catalog, err := p.Models(t.Context(), providers.CatalogQuery{Refresh: refresh})
	if err != nil {
		t.Fatal(err)
	}
	return catalog.Models
}

func costs(models []providers.Model) string {
	var labels []string
	for _, model := range models {
		labels = append(labels, modellist.CostOf(model.Cost).Label)
	}
	return strings.Join(labels, " ")
}

func kindOf(err error) providers.ErrorKind {
	if err == nil {
		return ""
	}
	return providers.AsError(err).Kind
}

func say(t *testing.T, p provider, model string) (text string, err error) {
	return send(t, p, model, &providers.Request{Messages: []providers.Message{message(providers.User, "hello")}})
}

func message(role providers.Role, text string) providers.Message {
	return providers.Message{Role: role, Parts: []providers.Part{{Kind: providers.TextPart, Text: text}}}
}

func send(t *testing.T, p provider, model string, request *providers.Request) (text string, err error) {
	listed := models(t, p, false)
	request.Model = listed[slices.IndexFunc(listed, func(m providers.Model) bool { return m.ID == model })]
	for event, err := range p.Stream(t.Context(), request) {
		if err != nil {
			return text, err
		}
		if event.Kind == providers.Text {
			text += event.Text
		}
	}
	return text, nil
}

func TestCatalogJoinsTheModelListAndThePriceList(t *testing.T) {
	p, _ := start(t, "")
	var got []string
	for _, m := range models(t, p, false) {
		got = append(got, fmt.Sprintf("%s|%s|%s|%d/%d|images %t|callable %t",
			m.DisplayName, m.Protocol, modellist.CostOf(m.Cost).Label, m.ContextWindow, m.MaxOutputTokens, m.Images, m.Unsupported == ""))
	}
	want := []string{
		"Claude X|anthropic_messages|×12.5|0/0|images true|callable true",
		"gemini-3|chat_completions|unknown|0/0|images true|callable false",
		"GLM 5|chat_completions|×0.42|200000/8000|images false|callable true",
		"gpt-5|responses|unknown|0/0|images true|callable true",
		"grok-4|responses|free|0/0|images true|callable true",
		"muse|responses|unknown|0/0|images true|callable true",
		"novel|chat_completions|unknown|0/0|images true|callable false",
		"qwen3-free|anthropic_messages|unknown|0/0|images true|callable true",
		"qwen3.8|chat_completions|unknown|0/0|images true|callable true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("models:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestConfiguredModelsKeepTheirProtocolsAndPrices(t *testing.T) {
	p, s := start(t, "models = ['glm-5', 'claude-x']\nmodel.glm-5.cost_multiplier = 3")
	if got := models(t, p, false); costs(got) != "×12.5 ×3" || got[0].Protocol != providers.AnthropicMessages || s.count(modelsRoute) != 0 {
		t.Errorf("after %d lists, models = %+v", s.count(modelsRoute), got)
	}
}

func TestAFailingPriceListFailsNothing(t *testing.T) {
	const known = "×12.5 unknown ×0.42 unknown free unknown unknown unknown unknown"
	unknown := "unknown" + strings.Repeat(" unknown", 8)
	p, s := start(t, "")
	for i, step := range []struct {
		answer
		refresh bool
		want    string
		calls   int
	}{
		{answer{401, ""}, false, unknown, 1},
		{answer{200, replies[pricesRoute]}, false, unknown, 1},
		{answer{200, replies[pricesRoute]}, true, known, 2},
		{answer{500, ""}, false, known, 2},
		{answer{200, "<html>"}, true, known, 3},
	} {
		s.inject(pricesRoute, step.status, step.body)
		if got := costs(models(t, p, step.refresh)); got != step.want || s.count(pricesRoute) != step.calls {
			t.Errorf("step %d: %s after %d calls, want %s after %d", i, got, s.count(pricesRoute), step.want, step.calls)
		}
	}
	p, s = start(t, "pricing_url = ''")
	if got := costs(models(t, p, true)); got != unknown || s.count(pricesRoute) != 0 {
		t.Errorf("without pricing_url: %s after %d calls", got, s.count(pricesRoute))
	}
}

func TestEachModelTakesTheRouteThatThePriceListNames(t *testing.T) {
	p, _ := start(t, "")
	for model, want := range map[string]string{
		"glm-5": "by chat", "qwen3.8": "by chat", "claude-x": "by messages", "gpt-5": "by responses", "muse": "by responses",
		"qwen3-free": "by messages", // not in the price list
	} {
		if got, err := say(t, p, model); got != want || err != nil {
			t.Errorf("%s: %q, %v; want %q", model, got, err, want)
		}
	}
	if _, err := say(t, p, "gemini-3"); kindOf(err) != providers.KindUnsupported || !strings.Contains(err.Error(), "Google") {
		t.Errorf("gemini-3: %v", err)
	}
}

func TestTheSessionHeaderFollowsTheConversation(t *testing.T) {
	p, s := start(t, "")
	first, other := message(providers.User, "one"), message(providers.User, "two")
	for _, request := range []providers.Request{
		{Session: "private-id", Messages: []providers.Message{first}},
		{Session: "private-id", Messages: []providers.Message{other}},
		{Messages: []providers.Message{first}},
		{Session: "resp_1", SessionImplied: true, Messages: []providers.Message{first, message(providers.Assistant, "yes"), other}},
		{Messages: []providers.Message{other}},
	} {
		if _, err := send(t, p, "glm-5", &request); err != nil {
			t.Fatal(err)
		}
	}
	got := s.sessions
	if got[0] != got[1] || got[2] != got[3] || got[0] == got[2] || got[2] == got[4] || strings.Contains(got[0], "private") {
		t.Errorf("sessions = %q", got)
	}
}

func TestASignatureStaysWithItsProtocol(t *testing.T) {
	p, s := start(t, "")
	for model, signature := range map[string]string{"claude-x": "responses:rs_1:SEALED", "gpt-5": "SEALED"} {
		reply := message(providers.Assistant, "yes")
		reply.Parts = slices.Insert(reply.Parts, 0, providers.Part{Kind: providers.ReasoningPart, Text: "hm", Signature: signature})
		request := providers.Request{Effort: "high", Messages: []providers.Message{message(providers.User, "one"), reply, message(providers.User, "two")}}
		if _, err := send(t, p, model, &request); err != nil || strings.Contains(s.lastBody, "SEALED") {
			t.Errorf("%s got %s: %v", model, s.lastBody, err)
		}
	}
}

func TestErrorWords(t *testing.T) {
	p, s := start(t, "")
	for _, c := range []struct {
		status       int
		typ, message string
		want         providers.ErrorKind
	}{
		{403, "RegionError", "unauthorized in this country", providers.KindUnsupported},
		{403, "FreeTierError", "usage limit reached", providers.KindUnsupported},
		{400, "credit_balance_too_low", "", providers.KindQuota},
		{401, "billing_hard_limit", "", providers.KindQuota},
		{400, "session_revoked", "", providers.KindAuth},
		{403, "Forbidden", "no", providers.KindAuth},
		{429, "RateLimitError", "slow down", providers.KindRateLimit},
		{400, "ModelError", "no such field", providers.KindBadRequest},
	} {
		for model, route := range map[string]string{"glm-5": chatRoute, "claude-x": messagesRoute, "gpt-5": responsesRoute} {
			s.inject(route, c.status, refusal(c.typ, c.message))
			if _, err := say(t, p, model); kindOf(err) != c.want {
				t.Errorf("%s, %d %s: %q, want %q", model, c.status, c.typ, kindOf(err), c.want)
			}
		}
	}
}

func TestValidate(t *testing.T) {
	p, s := start(t, "")
	for key, want := range []providers.ErrorKind{fullKey: "", inferenceKey: "", revokedKey: providers.KindAuth} {
		if got := kindOf(p.Validate(t.Context(), key)); got != want {
			t.Errorf("key %d: %q, want %q", key, got, want)
		}
	}
	for _, body := range []string{"<!doctype html>", ""} {
		s.inject(configRoute, 200, body)
		if got := kindOf(p.Validate(t.Context(), fullKey)); got != providers.KindServer {
			t.Errorf("200 %q: %q", body, got)
		}
	}
}

func TestBudgets(t *testing.T) {
	const unknown = `{"remaining":null,"used":null,"total":null,"unknown":"`
	p, s := start(t, "")
	for body, want := range map[string]string{
		replies[budgetsRoute]: `{"unit":"usd","remaining":12.5,"used":2.5,"total":15}`,
		`[{"limit_micro_cents":"100000000","spent_micro_cents":"200000000"}]`: `{"unit":"usd","remaining":0,"used":2,"total":1}`,
		`[{"limit_micro_cents":null,"spent_micro_cents":"50000000"}]`:         `{"unit":"usd","remaining":null,"used":0.5,"total":null,"unlimited":true}`,
		`[{"spent_micro_cents":"1"}]`:                                         unknown + "a budget",
		`[]`:                                                                  unknown + "the workspace",
		`{"budgets":1}`:                                                       unknown + "the reply",
	} {
		s.inject(budgetsRoute, 200, body)
		quota, err := p.Quota(t.Context(), fullKey)
		if got := string(jsonx.Marshal(quota)); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s, %v; want %s", body, got, err, want)
		}
	}
	if quota, err := p.Quota(t.Context(), inferenceKey); err != nil || quota.Unknown != "the key lacks permission" {
		t.Errorf("a key for inference only: %+v, %v", quota, err)
	}
	if _, err := p.Quota(t.Context(), revokedKey); kindOf(err) != providers.KindAuth {
		t.Errorf("a revoked key: %v", err)
	}
}

func TestASettingThatCannotWorkIsRefused(t *testing.T) {
	for keys, want := range map[string]string{"checkin_path = 'in'": "no check-in", "pricing_url = 'api.json'": "pricing_url"} {
		if _, _, err := declare(t, keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", keys, err)
		}
	}
}
