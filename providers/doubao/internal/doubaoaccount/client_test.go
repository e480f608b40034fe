package doubaoaccount_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

func TestHeadersFollowFromThePath(t *testing.T) {
	var got *http.Request
	client := signedIn(t, func(w http.ResponseWriter, r *http.Request) { got = r; _, _ = io.WriteString(w, "{}") })
	for path, want := range map[string][2]string{
		"/chat/completion":                      {"application/json", "str, str"},
		"/alice/slot/action_bar_v3/brief_list":  {"application/json", "str"},
		"/im/chain/single":                      {"application/json; encoding=utf-8", "str"},
		"/alice/office/tool_local/chunk_stream": {"application/json; encoding=utf-8", "str"},
	} {
		request := doubaoaccount.Request{Path: path, ConversationID: "12", Query: url.Values{"sand_box_id": {"s"}}, Header: http.Header{"Last-Event-ID": {"4"}}}
		if err := client.Call(t.Context(), request, nil); err != nil {
			t.Fatal(err)
		}
		for name, value := range map[string]string{
			"Content-Type": want[0], "Agw-Js-Conv": want[1], "Cookie": sampleCookie, "Last-Event-Id": "4",
			"Origin": "https://www.doubao.com", "Referer": "https://www.doubao.com/chat/12",
			"User-Agent": "Mozilla/5.0 (X11; Linux x86_64) FakeBrowser/1.0",
		} {
			if got.Header.Get(name) != value {
				t.Errorf("%s: %s is %q, want %q", path, name, got.Header.Get(name), value)
			}
		}
		if q := got.URL.Query(); q.Get("sand_box_id") != "s" || q.Get("tz_name") != "Asia/Shanghai" || q.Get("web_platform") != "browser" || q.Get("web_tab_id") == "" {
			t.Errorf("%s: the query is %s", path, got.URL.RawQuery)
		}
	}
}

func TestADeviceIDIsCopiedAndNeverInvented(t *testing.T) {
	for stored, want := range map[string]string{`{}`: ",,", `{"tea_uuid":"3"}`: "3,3,3", `{"web_id":"2","tea_uuid":"3"}`: "2,2,3"} {
		var got string
		account := newAccount(t, doubaoaccount.Settings{Cookie: "a=1", CommonQuery: stored}, func(w http.ResponseWriter, r *http.Request) {
			q := r.URL.Query()
			got = q.Get("device_id") + "," + q.Get("web_id") + "," + q.Get("tea_uuid")
			_, _ = io.WriteString(w, sample("recent-conv.response.json"))
		})
		if err := must(account.Client()).Check(t.Context()); err != nil || got != want {
			t.Errorf("%s: sent %s, want %s; %v", stored, got, want, err)
		}
	}
}

func TestCheckAsksForOneConversation(t *testing.T) {
	var sent struct {
		SequenceID string      `json:"sequence_id"`
		Rest       jsonx.Value `json:",embed"`
	}
	client := signedIn(t, func(w http.ResponseWriter, r *http.Request) {
		_ = jsonx.Unmarshal(must(io.ReadAll(r.Body)), &sent)
		_, _ = io.WriteString(w, sample("recent-conv.response.json"))
	})
	if err := client.Check(t.Context()); err != nil || sent.SequenceID == "" {
		t.Errorf("got %v, with the sequence %q", err, sent.SequenceID)
	}
	wantJSON(t, sent.Rest, []byte(`{"cmd":3200,"channel":2,"version":"1","uplink_body":{"pull_recent_conv_chain_uplink_body":{
		"limit":1,"filter":{"conversation_type":[],"project_filter":0,"device_filter":1},"message_count_per_conv":0,
		"api_version":1,"conv_version":0,"direction":3,"option":{"not_need_message":true,"need_complete_conversation":true,
		"exclude_archive":true}}}}`))
}

func TestAFailedCallHasAShapeWithoutValues(t *testing.T) {
	for body, want := range map[string]string{
		`{"code":7,"msg":"FAKE words","trace":"FAKE"}`: "unknown=reply.trace:string codes=7",
		`{"status_code":0,"down_body":{"FAKE":1}}`:     "unknown=reply.down_body:object",
	} {
		got := providers.AsError(signedIn(t, answering(200, "application/json", body)).Check(t.Context())).Shape
		for _, part := range []string{"aid=497858", "version_code=20800", "path=/im/chain/recent_conv status=200", want} {
			if !strings.Contains(got, part) || strings.Contains(got, "FAKE") {
				t.Errorf("the shape is %q, want %q in it", got, part)
			}
		}
	}
}

func TestAPageIsKnownByItsLabelToo(t *testing.T) {
	for _, status := range []int{200, 403} {
		client := signedIn(t, answering(status, "Text/HTML; charset=utf-8", "Access denied"))
		_, err := client.Open(t.Context(), doubaoaccount.Request{Path: "/chat/completion"})
		wantError(t, err, "upstream_invalid_response", 502)
	}
}

func TestFailedReplies(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		code   string
		want   int
	}{
		{200, sample("error-expired-login.response.json"), "invalid_doubao_credentials", 401},
		{200, "\uFEFF" + `{"status_code":"401","status_desc":"no such session: FAKE-SESSION"}`, "invalid_doubao_credentials", 401},
		{200, `{"code":0,"data":{"error_code":710022002}}`, "upstream_rate_limited", 429},
		{200, `{"code":5,"extra":"{\"decision\":{\"type\":\"verify\"}}"}`, "doubao_verification_required", 403},
		{200, `{"code":0,"data":{"code":7}}`, "upstream_response_error", 502},
		{200, `{"code":"FAKE-SESSION"}`, "upstream_response_error", 502},
		{200, `<html>sign in</html>`, "upstream_invalid_response", 502},
		{200, `{"code":`, "upstream_invalid_response", 502},
		{401, ``, "invalid_doubao_credentials", 401},
		{403, `{}`, "invalid_doubao_credentials", 401},
		{403, "\uFEFF\n<html>", "upstream_invalid_response", 502},
		{200, `{"code":710012004}`, "upstream_rate_limited", 429},
		{200, `{"error_detail":{"code":5,"ext":"{\"decision\":\"{\\\"type\\\":\\\"verify\\\"}\"}"}}`, "doubao_verification_required", 403},
		{403, `{"code":710022004}`, "doubao_verification_required", 403},
		{429, ``, "upstream_rate_limited", 429},
		{404, ``, "upstream_http_error", 502},
		{500, `bad header: ` + sampleCookie, "upstream_http_error", 502},
	} {
		t.Run(c.body, func(t *testing.T) {
			request := doubaoaccount.Request{Path: "/chat/completion"}
			client := signedIn(t, answering(c.status, "application/json", c.body))
			wantError(t, client.Call(t.Context(), request, nil), c.code, c.want)
			_, err := client.Open(t.Context(), request)
			wantError(t, err, c.code, c.want)

			mislabelled, err := signedIn(t, answering(c.status, "text/event-stream", c.body)).Open(t.Context(), request)
			if err == nil {
				_, err = io.ReadAll(mislabelled)
				err = client.Broken(err)
			}
			wantError(t, err, c.code, c.want)
		})
	}
}

func TestStreamErrors(t *testing.T) {
	last := func(name string) string {
		text := sample(name)
		return text[strings.LastIndex(text, "data:")+len("data:"):]
	}
	for _, c := range []struct {
		data, code     string
		status         int
		number, detail string
	}{
		{last("error-expired-login.sse"), "invalid_doubao_credentials", 401, "710012001", "FAKE login expired"},
		{last("error-rate-limit.sse"), "upstream_rate_limited", 429, "710022002", "FAKE too many requests"},
		{last("error-verification.sse"), "doubao_verification_required", 403, "710022004", "rate limited"},
		{`{"code":"710020202","msg":"too long"}`, "upstream_sse_error", 502, "710020202", "too long"},
		{`{"code":"my prompt","message":"busy"}`, "upstream_sse_error", 502, "", "busy"},
		{`not JSON`, "upstream_sse_error", 502, "", "not JSON"},
	} {
		failure := wantError(t, signedIn(t, nil).StreamError([]byte(c.data)), c.code, c.status)
		if failure.UpstreamCode != c.number || failure.Detail != c.detail || strings.Contains(failure.Error(), c.detail) {
			t.Errorf("%s: %#v", c.data, failure)
		}
	}
}

func TestACallTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := signedIn(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		began := time.Now()
		wantError(t, client.Check(t.Context()), "doubao_request_timeout", 504)
		if waited := time.Since(began); waited != doubaoaccount.Defaults().Timeout {
			t.Errorf("gave up after %s", waited)
		}
	})
}

func TestOpenReturnsBeforeTheFirstEvent(t *testing.T) {
	opened := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-opened
		_, _ = io.WriteString(w, sample("error-rate-limit.sse"))
	}))
	defer site.Close()
	account := must(doubaoaccount.New(doubaoaccount.Settings{Cookie: "a=1", BaseURL: site.URL}, t.TempDir(), site.Client()))
	events := must(must(account.Client()).Open(t.Context(), doubaoaccount.Request{Path: "/chat/completion"}))
	defer events.Close()
	close(opened)
	if got := string(must(io.ReadAll(events))); got != sample("error-rate-limit.sse") {
		t.Errorf("read %q", got)
	}
}
