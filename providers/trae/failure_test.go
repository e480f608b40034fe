package trae

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// counting is renewing, and counts the exchanges.
func counting(renewals *atomic.Int32, network stub) stub {
	inner := renewing(network)
	return func(req *http.Request) (*http.Response, error) {
		if strings.HasSuffix(req.URL.Path, "/ExchangeToken") {
			renewals.Add(1)
		}
		return inner(req)
	}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func TestACodeDecidesWhereverItArrives(t *testing.T) {
	type place struct {
		name    string
		catalog bool
		status  int
		form    string
		generic string
	}
	// The words would mean a full context, if the code did not decide.
	const plain = `{"code":%d,"message":"context length exceeded"}`
	const nested = `{"error":{"code":"%d","message":""}}`
	places := []place{
		{"an event", false, 200, event("metadata", "{}") + event("error", plain) + done, "upstream_sse_error"},
		{"a nested event", false, 200, event("Error", nested), "upstream_sse_error"},
		{"an output", false, 200, event("output", plain) + done, "upstream_sse_error"},
		{"a chat's JSON", false, 200, plain, "upstream_response_error"},
		{"a catalog's JSON", true, 200, plain, "upstream_response_error"},
		{"a catalog's nested JSON", true, 200, nested, "upstream_response_error"},
		{"a catalog's 403", true, 403, nested, "upstream_http_error"},
	}
	for _, status := range []int{400, 401, 403, 429, 500} {
		places = append(places, place{"HTTP " + strconv.Itoa(status), false, status, plain, "upstream_http_error"})
	}
	pro, _ := sampleModels(t)
	for _, row := range []struct {
		codes []int
		kind  providers.ErrorKind
		code  string
	}{
		{[]int{1001, 20101, 4216}, providers.KindAuth, "trae_auth_rejected"},
		{[]int{4026, 4022}, providers.KindBadRequest, "context_length_exceeded"},
		{[]int{4011, 3004, 4007, 4050, 4051}, providers.KindRateLimit, ""},
		{[]int{4008, 4222, 4021, 4031, 4203, 4220, 4221, 4223, 4224}, providers.KindQuota, ""},
		{[]int{1005, 4120, 4010, 4015, 4017, 4013, 4200, 4202, 4214, 4215, 4245, 40006}, providers.KindForbidden, ""},
		{[]int{4001, 4023}, providers.KindBadRequest, "trae_function_mismatch"},
		{[]int{4005, 4410, 4027}, providers.KindBadRequest, ""},
		{[]int{2001, 3003, 4028}, providers.KindServer, ""},
	} {
		for _, at := range places {
			want := row.code
			isCorrected := at.status == 400 || at.generic == "upstream_sse_error"
			if want == "" || want == "trae_function_mismatch" && !isCorrected {
				want = at.generic
			}
			for _, code := range row.codes {
				t.Run(fmt.Sprint(code, " in ", at.name), func(t *testing.T) {
					var renewals atomic.Int32
					p := signedIn(t, counting(&renewals, always(at.status, fmt.Sprintf(at.form, code))))
					var got providers.Error
					if at.catalog {
						_, err := globalModels(t, p)
						got = *asFailure(t, err)
					} else {
						got = collect(t, p.Stream(t.Context(), hello(pro))).failure
					}
					if got.Kind != row.kind || got.Code != want || got.Hint == "" {
						t.Errorf("got %+v, want %s and %s", got, row.kind, want)
					}
					if isTooLong := strings.HasPrefix(got.Message, "prompt is too long"); isTooLong != (want == "context_length_exceeded") {
						t.Errorf("the message is %q", got.Message)
					}
					wantWords(t, got.Message, strconv.Itoa(code))
					wantWords(t, got.Shape, "host=coresg-normal.trae.ai", "version_code=20260924", "function=chat_v3", "codes="+strconv.Itoa(code))

					var wantRenewals int32
					if row.kind == providers.KindAuth && (at.status == 401 || at.status == 403) {
						wantRenewals = 1
					}
					if renewals.Load() != wantRenewals {
						t.Errorf("%d renewals, want %d", renewals.Load(), wantRenewals)
					}
				})
			}
		}
	}
}

func TestAWebPageRenewsNothing(t *testing.T) {
	pro, _ := sampleModels(t)
	for _, status := range []int{200, 403} {
		var renewals atomic.Int32
		p := signedIn(t, counting(&renewals, always(status, "<!doctype html>")))
		_, err := globalModels(t, p)
		for _, got := range []providers.Error{*asFailure(t, err), collect(t, p.Stream(t.Context(), hello(pro))).failure} {
			if got.Code != "upstream_invalid_response" || renewals.Load() != 0 {
				t.Errorf("HTTP %d gives %s after %d renewals", status, got.Code, renewals.Load())
			}
			wantWords(t, got.Error(), "web page", "proxy")
		}
	}
}

func TestRenewalsPauseForFiveMinutesAfterASecondRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var renewals atomic.Int32
		p := signedIn(t, counting(&renewals, always(401, "")))
		other := openIn(t, p.env.DataDir, p.env.HTTP)
		for _, step := range []struct {
			after    time.Duration
			process  *provider
			renewals int32
		}{{0, p, 1}, {time.Second, p, 1}, {4 * time.Minute, other, 1}, {58 * time.Second, p, 1}, {time.Second, p, 2}} {
			time.Sleep(step.after)
			_, err := globalModels(t, step.process)
			if got := asFailure(t, err).Code; got != "trae_auth_rejected" || renewals.Load() != step.renewals {
				t.Errorf("%v later: %s after %d renewals, want %d", step.after, got, renewals.Load(), step.renewals)
			}
		}
	})
}

func TestTheLastMismatchNamesTheFunctionsAndTheVersionCode(t *testing.T) {
	got := play(t, always(200, event("error", `{"code":4001,"message":"param is invalid"}`))).failure
	wantWords(t, got.Error(), "4001", "chat_v3, solo_agent", "20260924", "version_code")
}
