package upstream_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

func classify(status int, body string) *providers.Error {
	reply := upstream.ReadError(&http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))})
	if status == http.StatusOK {
		reply.Status = 0
	}
	return upstream.Service{Name: "vendor"}.Failure(reply)
}

func TestErrorsWhoseStatusMisleads(t *testing.T) {
	const overflow providers.ErrorKind = "overflow"
	for _, c := range []struct {
		vendor        string
		status        int
		code, message string
		want          providers.ErrorKind
	}{
		{"Kimi", 400, "invalid_request_error", "total message size 5943865 exceeds limit 2097152", overflow},
		{"Kimi", 401, "authentication_error", "k3-256k supports only 256K context.", overflow},
		{"Kimi", 401, "", "Your current plan supports only kimi-k3 up to 256K context.", overflow},
		{"Kimi", 401, "", "Your current subscription does not have access to k3.", providers.KindForbidden},
		{"Kimi", 401, "", "Your model id does not exist, recognized as other:k9", providers.KindBadRequest},
		{"Kimi", 401, "", "The API Key appears to be invalid or may have expired.", providers.KindAuth},
		{"Kimi", 429, "", "You've reached kimi monthly usage limit for this billing cycle.", providers.KindQuota},
		{"Kimi", 429, "rate_limit_reached_error", "Your account a request reached organization TPD rate limit, current: 1537190, limit: 1500000", providers.KindQuota},
		{"Kimi", 429, "rate_limit_reached_error", "Your account a request reached project TPM rate limit, current: 1410, limit: 100", providers.KindRateLimit},
		{"Kimi", 500, "", "failed to evaluate rate limit script", providers.KindServer},

		{"GLM", 400, "1210", "tokens in request more than max tokens allowed", overflow},
		{"GLM", 429, "1313", "Your account's current usage pattern does not comply with the Fair Usage Policy", providers.KindForbidden},
		{"GLM", 429, "1315", "This API Key is limited to enterprise coding package scenarios.", providers.KindForbidden},
		{"GLM", 429, "1318", "", providers.KindQuota},

		{"Qwen", 400, "", "Total message token length exceed model limit", overflow},
		{"Qwen", 429, "", "usage allocated quota exceeded. please try again later.", providers.KindRateLimit},
		{"Qwen", 429, "", "week allocated quota exceeded", providers.KindQuota},
		{"Qwen", 429, "BudgetLimitExceeded", "The budget configured in Budget Management has been exhausted.", providers.KindQuota},
		{"Qwen", 429, "CommodityNotPurchased", "Commodity has not purchased yet.", providers.KindForbidden},

		{"MiniMax", 500, "", "your current token plan not support model, MiniMax-M2.7-highspeed (2061)", providers.KindForbidden},
		{"MiniMax", 200, "", "Traffic is currently high—please retry shortly. (2062)", providers.KindRateLimit},
		{"MiniMax", 429, "rate_limit_error", "当前已达到 Token Plan 用量上限，请升级套餐或等待额度重置 (2067)", providers.KindQuota},

		{"Ark", 400, "InvalidSubscription", "Your account (1) does not have a valid CodingPlan subscription", providers.KindQuota},
		{"Ark", 403, "OperationDenied.ServiceOverdue", "Operation is denied because your account balance is overdue", providers.KindQuota},
		{"Ark", 404, "UnsupportedModel", "The m model does not support the coding plan feature.", providers.KindForbidden},
		{"Ark", 404, "ModelNotOpen", "Your account 1 has not activated the model m.", providers.KindForbidden},

		{"OpenRouter", 402, "402", "This request would exceed your available credits given your current in-flight requests.", providers.KindRateLimit},
		{"OpenRouter", 402, "402", "Prompt tokens limit exceeded: 69120 > 36608.", providers.KindQuota},
		{"OpenRouter", 403, "403", "Budget limit exceeded (weekly limit).", providers.KindQuota},

		{"Anthropic", 400, "invalid_request_error", "You're out of extra usage.", providers.KindQuota},

		{"Gemini", 400, "400", "Unable to submit request because the input token count is 1200000 but model only supports up to 1048576.", overflow},
		{"Gemini", 403, "403", "Your API key was reported as leaked. Please use another API key.", providers.KindAuth},
		{"Gemini", 429, "429", "Your project has exceeded its monthly spending cap.", providers.KindQuota},

		{"vLLM", 400, "BadRequestError", "max_tokens must be at least 1, got -140900.", overflow},
		{"vLLM", 400, "BadRequestError", "max_tokens must be at least 1, got 0.", providers.KindBadRequest},
		{"LM Studio", 200, "", "An LM Studio API token is required to make requests to this server.", providers.KindAuth},

		{"OpenCode", 401, "CreditsError", "No payment method.", providers.KindQuota},
		{"OpenCode", 429, "FreeUsageLimitError", "Rate limit exceeded. Please try again later.", providers.KindQuota},
		{"OpenCode", 401, "ModelError", "Model minimax-m3-free is not supported", providers.KindBadRequest},
		{"OpenCode", 401, "ModelError", "Model is disabled", providers.KindBadRequest},
		{"OpenCode", 401, "ModelError", "Free promotion has ended for M Free", providers.KindBadRequest},
		{"OpenCode", 401, "AuthError", "Invalid API key.", providers.KindAuth},

		{"a quoted prompt", 400, "", `cannot parse "k3 supports only 256K context"`, providers.KindBadRequest},
		{"a quoted prompt", 400, "", `cannot parse "Your current subscription does not have access"`, providers.KindBadRequest},
	} {
		failure := classify(c.status, `{"error":{"type":`+sim.JSON(c.code)+`,"message":`+sim.JSON(c.message)+`}}`)
		got := failure.Kind
		if failure.Code == "context_length_exceeded" {
			got = overflow
		}
		if got != c.want {
			t.Errorf("%s, %d %s %q: got %s, want %s", c.vendor, c.status, c.code, c.message, got, c.want)
		}
	}
}

func TestGeminisQuotaIsJudgedByItsPeriod(t *testing.T) {
	const (
		day    = `{"quotaId":"GenerateRequestsPerDayPerProjectPerModel-FreeTier"}`
		minute = `{"quotaId":"GenerateContentInputTokensPerModelPerMinute-FreeTier"}`
	)
	for _, c := range []struct {
		violations, advice string
		want               providers.ErrorKind
		wait               time.Duration
	}{
		{minute, "", providers.KindRateLimit, 26 * time.Second},
		{day, "Please retry in 26.4s.", providers.KindQuota, 0},
		{day + "," + minute, "Please retry in 26.4s.", providers.KindQuota, 0},
	} {
		failure := classify(429, `[{"error":{"code":429,"message":"You exceeded your current quota. `+c.advice+
			`","details":[{"violations":[`+c.violations+`]},{"retryDelay":"26s"}]}}]`)
		if failure.Kind != c.want || failure.RetryAfter != c.wait {
			t.Errorf("%s: got %s and a wait of %v", c.violations, failure.Kind, failure.RetryAfter)
		}
	}
}
