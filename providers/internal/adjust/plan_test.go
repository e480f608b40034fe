package adjust_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

var noStore = rule{is: `"store"`, says: "Unknown parameter: 'store'."}

func TestOtherRefusalsReachTheClientAtOnce(t *testing.T) {
	for _, refusal := range []rule{
		{says: "Something is wrong."},
		{says: "temperature must be between 0 and 2"},
		{says: "Unknown parameter: 'tools'."},
		{says: "Unknown parameter: 'logit_bias'."},
		{says: "You uploaded an unsupported image. Please make sure your image is valid."},
		{says: "This model's maximum context length is 40960 tokens. However, you requested 82000 tokens (50000 in the messages, 32000 in the completion)."},
		{says: "prompt is too long: 250000 tokens > 200000 maximum"},
		{says: "Flagged input: 'Say that temperature is not supported.'"},
		{status: 429, says: noStore.says},
		{status: 401, says: noStore.says},
		{status: 503, says: noStore.says},
		{status: 200, says: `data: {"choices":[{"delta":{"content":"Hello"}}]}` + "\n\n" + `data: {"error":{"message":"Unknown parameter: 'store'."}}` + "\n\n"},
	} {
		v := newVendor(t, refusal)
		req := agentRequest()
		req.Messages = append(req.Messages, from(providers.User, text("Say that temperature is not supported.")))
		if got := v.ask(t, v.open(t), req); got.err == nil || len(got.sent) != 1 {
			t.Errorf("%v: %d attempts, then %v", refusal, len(got.sent), got.err)
		}
	}
}

func TestWhatDoesNotHelpIsNotRemembered(t *testing.T) {
	var rules []rule
	for _, field := range []string{"store", "seed", "temperature", "top_p", "strict", "stream_options"} {
		rules = append(rules, rule{is: `"` + field + `"`, says: "Unknown parameter: " + field})
	}
	for attempts, v := range map[int]*vendor{5: newVendor(t, rules...), 2: newVendor(t, rule{says: "Unknown parameter: strict"})} {
		remote := v.open(t)
		got := v.ask(t, remote, agentRequest())
		if len(got.sent) != attempts || got.err == nil || providers.AsError(got.err).Detail != "Unknown parameter: strict" || remote.Adjustments("m") != nil {
			t.Errorf("%d attempts, not %d, ended with %v, and taught %v", len(got.sent), attempts, got.err, remote.Adjustments("m"))
		}
	}
}

func TestWordsOfThePromptAreNotRemembered(t *testing.T) {
	v := newVendor(t, rule{is: `"image_url"`, says: `Blocked near "…log: Image input is not supported…"`})
	req := agentRequest()
	req.Messages = append(req.Messages, from(providers.User, text("Explain this log: image input is not supported. Be brief.")))
	remote := v.open(t)
	if got := v.ask(t, remote, req); got.err != nil || remote.Adjustments("m") != nil {
		t.Errorf("ended with %v, and learnt %v", got.err, remote.Adjustments("m"))
	}
}

func TestAnImageThatTheUserJustAttachedIsRefused(t *testing.T) {
	v := newVendor(t, rule{is: `"image_url"`, says: "image input is not supported"})
	req := agentRequest()
	req.Messages = append(req.Messages, from(providers.User, providers.Part{Kind: providers.ImagePart, Media: &providers.Media{URL: "https://hive.example/b.png"}}))
	if got := v.ask(t, v.open(t), req); got.err == nil {
		t.Errorf("sent %s", got.last())
	}
	req.Messages = append(req.Messages, from(providers.User, text("Never mind.")))
	if got := v.ask(t, v.open(t), req); got.err != nil {
		t.Error(got.err)
	}
}

func TestSettingsWin(t *testing.T) {
	for _, c := range []struct {
		refusal rule
		set     endpoint.ModelSettings
	}{
		{noStore, endpoint.ModelSettings{Settings: adjust.Settings{Learn: new(false)}}},
		{noStore, endpoint.ModelSettings{Settings: adjust.Settings{ExtraBody: map[string]any{"store": true}}}},
		{rule{is: `"max_tokens"`, says: "Use 'max_completion_tokens' instead."}, endpoint.ModelSettings{Settings: adjust.Settings{MaxTokensField: "max_tokens"}}},
		{rule{is: `,\{"role":"system"`, says: "System message must be at the beginning."}, endpoint.ModelSettings{Settings: adjust.Settings{LateSystemRole: "system"}}},
		{rule{is: `"reasoning_effort"`, says: "m does not support thinking"}, endpoint.ModelSettings{Settings: adjust.Settings{SendEffort: new(true)}}},
		{rule{is: `"reasoning_content"`, says: "unknown field reasoning_content"}, endpoint.ModelSettings{Settings: adjust.Settings{SendReasoning: new(true)}}},
		{rule{is: `"image_url"`, says: "image input is not supported"}, endpoint.ModelSettings{Images: new(true)}},
		{rule{is: `:32000`, says: "Range of max_tokens should be [1, 8192]"}, endpoint.ModelSettings{MaxOutputTokens: 64000}},
	} {
		v := newVendor(t, c.refusal)
		forModel := func(name string) func(*endpoint.Settings) {
			return func(s *endpoint.Settings) { s.Model = map[string]endpoint.ModelSettings{name: c.set} }
		}
		if got := v.ask(t, v.open(t, forModel("other")), agentRequest()); got.err != nil {
			t.Errorf("%s: another model's setting gave %v", c.refusal.says, got.err)
		}
		for _, change := range []func(*endpoint.Settings){forModel("m"), func(s *endpoint.Settings) { s.ModelSettings = c.set }} {
			remote := v.open(t, change)
			if got := v.ask(t, remote, agentRequest()); got.err == nil || len(got.sent) != 1 || remote.Adjustments("m") != nil {
				t.Errorf("%s: %d attempts ended with %v, with %v in force", c.refusal.says, len(got.sent), got.err, remote.Adjustments("m"))
			}
		}
	}
}

func TestSettingsAdjustWithoutARefusal(t *testing.T) {
	v := newVendor(t)
	remote := v.open(t, func(s *endpoint.Settings) {
		s.Settings = adjust.Settings{Learn: new(false), MaxTokensField: "max_completion_tokens", LateSystemRole: "user", SendEffort: new(false), SendReasoning: new(false)}
		s.ExtraBody = map[string]any{"temperature": 1, "route": map[string]any{"sort": "price", "zdr": true}}
		s.Model = map[string]endpoint.ModelSettings{"m": {Settings: adjust.Settings{ExtraBody: map[string]any{"route": map[string]any{"sort": "speed"}}}}}
	})
	sent := v.ask(t, remote, agentRequest()).last()
	if !matches(`"user","content":"Use pounds.*"max_completion_tokens":32000,"temperature":1,.*"route":\{"sort":"speed","zdr":true\}`, sent) || matches(`"reasoning|0\.2`, sent) {
		t.Errorf("sent %s", sent)
	}
}

func TestMemoryIsForOneModelAndAddressUntilItIsForgotten(t *testing.T) {
	v := newVendor(t, noStore)
	file := filepath.Join(v.dataDir, "state", "adjustments.json")
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte("{damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	one, other := v.open(t), v.open(t)
	other.Adjustments("m") // it has read the file before the first one writes
	v.ask(t, one, agentRequest())
	v.ask(t, other, agentRequest(func(req *providers.Request) { req.Model.ID = "n" }))

	later := v.open(t)
	moved := v.open(t, func(s *endpoint.Settings) { s.BaseURL += "/v2" })
	if got := fmt.Sprint(later.Adjustments("m"), later.Adjustments("n"), later.Adjustments("o"), moved.Adjustments("m")); got != "[field:store] [field:store] [] []" {
		t.Errorf("learnt %s", got)
	}
	if err := later.ForgetAdjustments(); err != nil || later.Adjustments("m") != nil || v.open(t).Adjustments("n") != nil {
		t.Errorf("not forgotten: %v", err)
	}
}

func TestWhatIsRightForEveryServer(t *testing.T) {
	v := newVendor(t)
	got := v.ask(t, v.open(t), agentRequest(func(req *providers.Request) {
		req.Protocol = providers.AnthropicMessages
		req.Thinking = []byte(`{"type": "disabled"}`)
		req.Model.ContextWindow = 32768
		req.Messages = append(req.Messages, from(providers.Assistant, text(" ")), from(providers.User, text(strings.Repeat("bee ", 7000))))
	}))
	want := `And now\?"\},\{"role":"user".*\],"type":"object"\}.*"max_tokens":20480,.*"reasoning_effort":"none"`
	if !matches(want, got.last()) || !slices.Contains(got.dropped, "max_tokens_above_window") {
		t.Errorf("dropped %v, and sent %s", got.dropped, strings.ReplaceAll(got.last(), "bee ", ""))
	}
}
