package gateway_test

import (
	"context"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// These tests hold what clients of the Node tool rely on; docs/migrating.md has the exceptions.

func TestEffortIsReadFromEachProtocolsFields(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	budget := func(tokens string) string { return `"thinking":{"type":"enabled","budget_tokens":` + tokens + `}` }
	for _, c := range []struct{ path, fields, want string }{
		{chatPath, `"reasoning_effort":"max"`, "max"},
		{chatPath, `"reasoning_effort":"utmost"`, ""},
		{responsesPath, `"reasoning_effort":"none"`, "none"},
		{responsesPath, `"reasoning_effort":"low","reasoning":{"effort":"high"}`, "high"},
		{messagesPath, `"reasoning_effort":"low","output_config":{"effort":"max"}`, "max"},
		{messagesPath, `"reasoning_effort":"low","thinking":{"type":"adaptive"}`, "low"},
		{messagesPath, `"thinking":{"type":"adaptive"}`, "xhigh"},
		{messagesPath, `"thinking":{"type":"enabled"}`, "high"},
		{messagesPath, budget("3999"), "low"},
		{messagesPath, budget("4000"), "medium"},
		{messagesPath, budget("16000"), "high"},
	} {
		if r.post(c.path, hello(c.path, "p-m", c.fields)).wantOK(t); p.last().Effort != c.want {
			t.Errorf("%s with %s: effort %q, want %q", c.path, c.fields, p.last().Effort, c.want)
		}
	}
}

func TestAToolIsHostedByItsTypeAlone(t *testing.T) {
	const function = `{"type":"function","name":"web_search"}`
	p := newFake("p")
	dropping, refusing := start(t, "", p), start(t, "hosted_tools = 'refuse'", p)
	for _, typ := range []string{"web_search", "web_search_preview", "web_search_preview_2025_03_11", "web_search_20250305", "web_search_20260209", "tool_search", "other"} {
		body := hello(responsesPath, "p-m", `"tools":[`+function+`,{"type":"`+typ+`"}]`)
		refusing.post(responsesPath, body).wantError(t, http.StatusBadRequest, "unsupported_hosted_tool")
		dropped := dropping.post(responsesPath, body).wantOK(t).header.Get("X-Adapter-Dropped")
		if tools := p.last().Tools; dropped != "hosted_tool:"+typ || len(tools) != 1 || tools[0].Hosted != "" {
			t.Errorf("%s: dropped %q, and sent %+v", typ, dropped, tools)
		}
	}
}

func TestAdditionalToolsJoinTheList(t *testing.T) {
	p := newFake("p")
	start(t, "", p).post(responsesPath, `{"model":"p-m","tools":[{"type":"function","name":"a"}],"input":[{"role":"user","content":"hi"},
		{"type":"additional_tools","tools":[{"type":"function","name":"a"},{"type":"namespace","name":"n","tools":[{"type":"function","name":"b"}]}]}]}`).wantOK(t)
	if tools := p.last().Tools; len(tools) != 2 || tools[0].Name != "a" || tools[1].Name != "n__b" {
		t.Errorf("tools = %+v", tools)
	}
}

func TestCacheWritesAreCountedInEachProtocol(t *testing.T) {
	p := newFake("p")
	p.script = says(text("ok"), providers.Event{Kind: providers.Finish, Usage: &providers.Usage{Input: 30, Output: 1, CacheRead: new(10), CacheWrite: new(5)}})
	r := start(t, "", p)
	for path, want := range map[string][]string{
		chatPath:      {`"prompt_tokens":30`, `"cached_tokens":10`, `"cache_write_tokens":5`},
		responsesPath: {`"input_tokens":30`, `"cached_tokens":10`, `"cache_write_tokens":5`, `"output_text":"ok"`},
		messagesPath:  {`"input_tokens":15`, `"cache_read_input_tokens":10`, `"cache_creation_input_tokens":5`},
	} {
		wantIn(t, r.post(path, hello(path, "p-m")).wantOK(t).body, want...)
	}
}

func TestModelListsHaveTheFieldsThatPluginsRead(t *testing.T) {
	r := start(t, "", listing("p", providers.Model{
		ID: "m", ConfigName: "c", ModelName: "n", ContextWindow: 9000, MaxInputTokens: 8000, MaxOutputTokens: 1000, Images: true, Load: new(40.0),
	}))
	const common = `"provider":"p","upstream_id":"m","is_default":false,"model_load":40,"model_load_percent":40,"hot":40,"quota":null`
	for _, c := range []struct {
		agent string
		path  []any
		want  string
	}{
		{"curl", []any{"data", 0}, `"object":"model","created":0,"owned_by":"p","root":"p-m","parent":null`},
		{"curl", []any{"data", 0, "metadata"}, common + `,"config_name":"c","model_name":"n","max_tokens":1000,"prompt_max_tokens":8000`},
		{"codex", []any{"models", 0}, common + `,"slug":"p-m","default_reasoning_level":"medium","max_output_tokens":1000,"max_context_window":9000,
			"effective_context_window_percent":95,"shell_type":"shell_command","visibility":"list","supported_in_api":true,"priority":-1000,
			"supports_reasoning_summaries":true,"support_verbosity":false,"apply_patch_tool_type":"freeform","supports_parallel_tool_calls":false,
			"experimental_supported_tools":[],"supports_image_detail_original":true`},
		{"claude", []any{"data", 0}, common + `,"type":"model","max_input_tokens":8000,"max_tokens":1000`},
		{"claude", []any{"data", 0, "capabilities"}, `"image_input":{"supported":true}`},
	} {
		entry, _ := at(t, r.get("/v1/models", "User-Agent", c.agent).wantOK(t).body, c.path...).(map[string]any)
		for name, want := range at(t, "{"+c.want+"}").(map[string]any) {
			if got, present := entry[name]; !present || !reflect.DeepEqual(got, want) {
				t.Errorf("for %s, %s = %v, want %v", c.agent, name, got, want)
			}
		}
	}
}

func TestTheLogsSwitchesAndAFailuresFields(t *testing.T) {
	const completed, schema = "chat.request_completed", `"tool_schema":[{"name":"f","bytes":17,"depth":1}]`
	for _, c := range []struct{ setting, shown, hidden string }{
		{"requests = false", schema, completed},
		{"tool_schemas = false", completed, "tool_schema"},
	} {
		p := newFake("p")
		r := start(t, "[log]\n"+c.setting, p)
		body := hello(chatPath, "p-m", `"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}]`)
		r.post(chatPath, body).wantOK(t)
		p.play(fails(&providers.Error{Kind: providers.KindBadRequest, Code: "refused", UpstreamCode: "4001"}))
		r.post(chatPath, body)
		wantIn(t, r.log.String(), c.shown, `"duration_ms":`, `"tool_count":1`, `"error_code":"p_upstream_error"`, `"error_cause_code":"refused"`,
			`"error_kind":"bad_request"`, `"failure_stage":"upstream"`, `"upstream_error_code":"4001"`, `"upstream_event_count":0`)
		if strings.Contains(r.log.String(), c.hidden) {
			t.Errorf("with %s:\n%s", c.setting, r.log.String())
		}
	}
}

func TestATimeoutIsLoggedWithItsTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInMemory(t, "", limited(0, 5*time.Second, 0, func(ctx context.Context, emit func(providers.Event) bool) error {
			time.Sleep(time.Second)
			emit(text("a"))
			time.Sleep(time.Second)
			return hangs(text("b"))(ctx, emit)
		}))
		r.post(chatPath, hello(chatPath, "p-m"))
		wantIn(t, r.log.String(), `"first_upstream_event_ms":1000`, `"last_upstream_event_ms":2000`, `"upstream_idle_ms":5000`)
	})
}

func TestTheKeepAliveIntervalCanBeSetOrTurnedOff(t *testing.T) {
	for interval, want := range map[string]int{"20s": 2, "0s": 0} {
		synctest.Test(t, func(t *testing.T) {
			r := startInMemory(t, "server.keep_alive_interval = '"+interval+"'", limited(0, 0, 0, func(ctx context.Context, emit func(providers.Event) bool) error {
				emit(text("early"))
				time.Sleep(50 * time.Second)
				return says(finish)(ctx, emit)
			}))
			if body := r.post(messagesPath, hello(messagesPath, "p-m", streamed)).wantOK(t).body; strings.Count(body, "event: ping") != want {
				t.Errorf("every %s, want %d pings in:\n%s", interval, want, body)
			}
		})
	}
}

func TestReplayIsCappedOnlyOnRequest(t *testing.T) {
	long := strings.Repeat("x", 200_001)
	capped := start(t, "[history]\nmax_replay_chars = 200_000", newFake("p"))
	capped.follow(capped.follow("", "short").id(t), "more").wantOK(t)
	capped.follow(capped.follow("", long).id(t), "more").wantError(t, http.StatusConflict, "previous_response_unavailable")

	r := start(t, "", newFake("p"))
	last := r.follow("", long).id(t)
	for range 51 {
		last = r.follow(last, "more").id(t)
	}
}
