package trae

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
	"github.com/xadapter/x-adapter/providers"
)

func TestAnEmptyReplyIsAnErrorUnlessTheModelHadNothingToAdd(t *testing.T) {
	const invalid = "upstream_invalid_response"
	out := func(data string) string { return event("output", data) }
	thought := out(`{"reasoning_content":"hm"}`)
	pro, _ := sampleModels(t)
	for name, c := range map[string]struct{ stream, toUser, toResults, words string }{
		"no output":                       {event("metadata", "{}"), invalid, "stop", "events: metadata:1,done:1; fields of output: none"},
		"no text":                         {out(`{"response":"","tool_calls":null}`), invalid, "stop", "output.response:string, output.tool_calls:null"},
		"a new, empty field":              {out(`{"response":"","phase":null}`), invalid, "stop", "output.phase:null"},
		"a renamed field":                 {out(`{"text":"private"}`), invalid, invalid, "output.text:string"},
		"a retyped field":                 {out(`{"response":[{"text":"private"}]}`), invalid, invalid, "output.response:array"},
		"bare text":                       {out(`"private"`), invalid, invalid, "output:1"},
		"calls in a string":               {out(`{"tool_calls":"private"}`), invalid, invalid, "output.tool_calls:string"},
		"a renamed event":                 {event("delta", `{"response":"private"}`), invalid, invalid, "delta:1"},
		"reasoning alone":                 {thought, "stop", "stop", ""},
		"reasoning, then a renamed field": {thought + out(`{"text":"private"}`), invalid, invalid, "output.text:string"},
		"a new field beside the text":     {out(`{"phase":"x"}`) + out(`{"response":"a","phase":"x"}`), "stop", "stop", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := signedIn(t, always(200, c.stream+done))
			req := hello(pro)
			got := collect(t, p.Stream(t.Context(), req))
			if got.ending() != c.toUser || strings.Contains(got.failure.Explain()+got.failure.Shape, "private") {
				t.Errorf("to a user: %+v", got)
			}
			wantWords(t, got.failure.Message, c.words)

			req.Messages = append(req.Messages, calls("1", "f", "{}"), result("1"))
			if got := collect(t, p.Stream(t.Context(), req)); got.ending() != c.toResults {
				t.Errorf("to results: %+v", got)
			}
		})
	}
}

func TestAFailedChatHasAShapeWithoutValues(t *testing.T) {
	got := play(t, always(200, event("metadata", `{"session_id":"private"}`)+
		event("output", `{"response":"private","phase":1}`)+
		event("output", `{"response":"private","phase":2}`)+
		event("fault", `{"code":4777,"FAKE-access-token-1":"private"}`)+
		event("error", `{"code":4999,"message":"private","trace":"private"}`))).failure
	const want = "host=coresg-normal.trae.ai edition=ide ide_version=3.6.2 version_code=20260924 function=chat_v3 status=200 " +
		"events=metadata:1,output:2,fault:1,error:1 unknown=output.phase:number,fault.code:number,fault.?:string,error.trace:string codes=4777,4999"
	if got.Shape != want {
		t.Errorf("shape = %s\nwant    %s", got.Shape, want)
	}
}

func TestACancelledChatHasAShape(t *testing.T) {
	p, server := simulated(t, sim.Say("hi"))
	req := hello(signIn(t, p, server, traesim.NewAccount(traesim.SG)).Models[0])
	server.Inject(traesim.ChatPath, sim.Hang(event("request_wait_in_queue", `{"position":321}`)))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range p.Stream(ctx, req) {
		cancel()
	}
	wantWords(t, asFailure(t, last).Shape, "queue_position=321", "events=request_wait_in_queue:1")
}

func TestAQueueIsProgressAndIsLogged(t *testing.T) {
	pro, _ := sampleModels(t)
	p := signedIn(t, always(200, event("queue_begin", "{}")+
		event("request_wait_in_queue", `{"position":340}`)+
		event("RequestWaitInQueue", `{"data":{"position":"321"}}`)+
		event("request_wait_in_queue", `{"position":"soon"}`)+
		event("queue_end", "{}")+event("output", `{"response":"a"}`)+done))
	var log bytes.Buffer
	p.env.Log = slog.New(slog.NewTextHandler(&log, nil))
	got := collect(t, p.Stream(t.Context(), hello(pro)))
	var progress []string
	for _, event := range got.events {
		if event.Kind == providers.Progress {
			progress = append(progress, event.Text)
		}
	}
	want := []string{"queued", "queued at position 340", "queued at position 321", "queued at position 321", ""}
	if got.text != "a" || !slices.Equal(progress, want) {
		t.Errorf("text %q, progress %q", got.text, progress)
	}
	if wantWords(t, log.String(), "queue_position=321 waited_ms="); strings.Count(log.String(), "\n") != 2 {
		t.Errorf("want a line for the start and one for the end:\n%s", &log)
	}
}

func TestACatalogHasAShape(t *testing.T) {
	catalog, err := globalModels(t, signedIn(t, always(200, `{"ab":1,"function_configs":[
		{"function":"chat_v3","config_info_list":[{"config_name":"m"},{"config_name":"private","is_invisible_to_user":true},{"name":"private"}]},
		{"function":"solo_agent","error_code":2001}]}`)))
	const want = "host=coresg-normal.trae.ai edition=ide ide_version=3.6.2 version_code=20260924 " +
		"function=chat_v3,solo_work_lite,solo_agent,solo_agent_lite endpoint=batch status=200 " +
		"rows_received=3 rows_dropped=2 dropped_invisible=1 dropped_nameless=1 unknown=catalog.ab:number,row.name:string codes=2001"
	if err != nil || catalog.Shape != want {
		t.Errorf("shape = %s, %v\nwant    %s", catalog.Shape, err, want)
	}
}

func TestAnEmptyCatalogSaysWhatCame(t *testing.T) {
	const rows = `"config_info_list":[{"config_name":"a","usage":"summary"},{"config_name":"b","config_switch":false}]`
	for _, c := range []struct{ batch, single, words string }{
		{`{"function_configs":[]}`, `{}`, "(0 rows received)"},
		{`{"function_configs":[{"function":"chat_v3",` + rows + `}]}`, `{}`, "2 rows received; 1 dropped as other_usage; 1 dropped as switched_off"},
		{`{"function_configs":[{"function":"chat_v3",` + rows + `}]}`, `{` + rows + `}`, "8 rows received"},
		{`{"data":{"function_configs":[{"function":"chat_v3","error_code":2001}]}}`, `{}`, "error code 2001"},
		{`{"function_configs":[{"function":"chat_v3","error_code":"private"}]}`, `{"error_code":"4777"}`, "received; error code 4777)"},
		{`{"code":4008}`, `{}`, "error code 4008: the quota is used up"},
		{`{"configs":[]}`, `{}`, "catalog.configs:array"},
		{`{"function_configs":{}}`, `{}`, "catalog.function_configs:object"},
	} {
		_, err := globalModels(t, signedIn(t, func(req *http.Request) (*http.Response, error) {
			if req.URL.Path == batchPath {
				return answer(200, c.batch)
			}
			return answer(200, c.single)
		}))
		got := asFailure(t, err)
		if got.Code != "trae_model_catalog_empty" {
			t.Errorf("%s gives %s", c.batch, got.Code)
		}
		wantWords(t, got.Error(), c.words, "version code 20260924", "version_code in [providers.trae.global]", "X_ADAPTER_TRAE_GLOBAL_VERSION_CODE")
		wantWords(t, got.Shape, "endpoint=batch,single", "rows_received=")
	}
}

func BenchmarkDeltas(b *testing.B) {
	pro, _ := sampleModels(b)
	stream := strings.Repeat(event("output", `{"response":"word ","reasoning_content":"","tool_calls":null}`), 10000) + done
	p := signedIn(b, func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(stream))}, nil
	})
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range p.Stream(b.Context(), hello(pro)) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
