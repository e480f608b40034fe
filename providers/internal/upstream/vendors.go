package upstream

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// meaning is what an error asks of the client.
type meaning int

const (
	unrecognised meaning = iota
	// tooLong asks it to compact the conversation.
	tooLong
	// spent asks it to stop: the plan or the balance is used up.
	spent
	// throttled asks it to wait.
	throttled
	// badKey asks the user for another key.
	badKey
	// notInPlan asks the user for another model or plan: the key is valid, but not for this.
	notInPlan
	// refused says that this request will never be accepted, whatever the status suggests.
	refused
)

// vendorError is how vendors say one thing.
type vendorError struct {
	meaning meaning
	// openings are patterns for the start of one vendor's message, whose code or status would mislead. They decide first.
	openings []string
	// codes are whole codes or types, in lower case. They decide before any row's words.
	codes []string
	// words are patterns, in which a space also stands for "_" and "-". The first row that matches decides.
	words []string
}

// miniMax starts MiniMax's codes in vendorErrors, since Zhipu uses the same numbers for other things.
const miniMax = "minimax:"

// vendorErrors is every code and wording that we know. A code that vendors use for
// different things, such as insufficient_quota, is listed among the words.
var vendorErrors = []vendorError{
	{
		meaning: tooLong,
		openings: []string{
			`(your current plan|[\w.-]+) supports only ([\w.-]+ up to )?\d+[km] context`, // Kimi, as a 401
			"tokens in request more than max tokens allowed",                             // Zhipu, as an invalid parameter
		},
		codes: []string{"context_length_exceeded", "exceed_context_size_error", "model_max_prompt_tokens_exceeded", "1261"},
		words: []string{
			"context (length|window|size|limit) (exceed|has been exceeded|is limited|is full)", "ContextWindowExceeded", "context overflow",
			"maximum (context|prompt) length", "(prompt|input|conversation|context) (is |was )?too long", "too many (input|prompt) tokens",
			`exceed\w* (the |this |model.s |model |available |configured |max\w* |allowed )*(context|(input|prompt|sequence) (length|token)|message tokens|model (token limit|length))`,
			"prompt exceeds max", "(longer|greater|larger) than the (model.s |maximum |max )*(context|model) length",
			`(input|prompt) (token count|tokens|length)([\W\d]|of|tokens){1,24}exceed`, "range of input length", "when (the )?context (the )?overflows",
			"reduce the length of the messages", "max_new_tokens. must be <=", "(exceeds?|exceeded|less than) max_(seq|model|prompt)_(len|tokens)",
			"but the configured context size is", `input token count is \d+ but`, "message token length exceed", `total message size \d+ exceeds limit`,
			`max_tokens must be at least 1, got -\d`,       // vLLM's own default: the window less the prompt
			`request too large for .{0,200}tokens per min`, // more than a whole minute's allowance, so no wait helps
			"上下文(长度|窗口)?已?(超|过长)", "(prompt|输入|提示词|对话) ?(内容|文本|长度|的?token数?量?)*已?(超长|过长|太长|超过|超出|超限)", "超[过出]了?(模型的?)?(最大的?)?(上下文|输入长度)",
		},
	},
	{
		// Limits for a second or a minute, which Alibaba, Google and Cerebras word as a spent quota.
		meaning:  throttled,
		openings: []string{"this request would exceed your available credits given your current in flight"}, // OpenRouter, as a 402
		codes: []string{
			"1302", "1303", "1305", "1312", // Zhipu
			miniMax + "1002", miniMax + "1039", miniMax + "1041", miniMax + "2045", miniMax + "2062",
			"throttling.ratequota", "throttling.burstrate", "throttling.concurrency", "limit_requests", // Alibaba
			google + perMinute,
		},
		words: []string{
			"error-code#(token|rate)-limit", "allocated quota exceeded, please increase", "usage allocated quota exceeded",
			"concurren(t|cy) (requests? |allocated )?(limit|quota)", `quota exceeded for aiplatform\.`,
			"(requests?|tokens?|queries) per (min|sec)", `\b(tpm|rpm|qps|qpm)\b`, "每分钟|每秒|分钟内",
		},
	},
	{
		meaning: spent,
		codes: []string{
			"1113", "1304", "1308", "1309", "1310", "1314", "1316", "1317", "1318", "1319", "1320", "1321", // Zhipu
			miniMax + "1008", miniMax + "2056", miniMax + "2067",
			"arrearage", "prepaidbilloverdue", "postpaidbilloverdue", "budgetlimitexceeded", "allocationquota.freetieronly", // Alibaba
			"accountoverdueerror", "accountquotaexceeded", "setlimitexceeded", "invalidsubscription", "operationdenied.serviceoverdue", // Volcengine
			"creditserror", "freeusagelimiterror", // OpenCode
			google + perDay,
			"exceeded_current_quota_error",                              // Kimi
			"insufficient_user_quota", "pre_consume_token_quota_failed", // relays built on One API
			"billing_error", "billing_not_active", "budget_exceeded", "credit_balance_exhausted", "payment_required", "usage_limit_reached",
		},
		words: []string{
			"insufficient (account |user )?(quota|balance|credit|funds)", "(balance|credits?|quota) (is |are )?(insufficient|too low|not enough|depleted)",
			"credit balance (is )?too low", "out of (credits|quota|extra usage)", "used all (available )?credits", "billing hard limit", "overdue (balance|payment)",
			"((free|hour|week|month|usage) )?(allocated )?(quota|budget|(budget|usage|spend|spending) limit) ?(is |has been )?(exceeded|exhausted|reached|used up)",
			`(exceeded|exhausted|reached|hit) (your|its|the|today.s|kimi) ([\w()-]+ ){0,3}(quota|(usage|spend|spending) (limit|cap))`,
			"(daily|weekly|monthly|key) limit (exceeded|exhausted|reached)", "free models per day", "per day limit exceeded", "TPD rate limit",
			"(plan|package|subscription) (has )?expired",
			"(余额|额度|积分|配额|资源包)已?经?(不足|用完|用尽|耗尽)", "欠费", "达到.{0,20}(使用|用量|额度)上限", "套餐已?(到期|过期)",
		},
	},
	{
		meaning: badKey,
		codes:   []string{"invalid_api_key", "invalidapikey", "api_key_invalid", miniMax + "1004", miniMax + "2049"},
		words: []string{
			"(invalid|incorrect|wrong|missing) (x )?api ?key", "invalid (credential|authentication)", `invalid (access |auth |bearer )?token($|[.,]| \(| provided)`,
			"api ?key (is )?(not valid|invalid)", "pass a valid api key", "(token|key|session) (has |is )?(expired|revoked)",
			"api key was reported as leaked", "LM Studio API token is required",
			"unauthorized", "unauthenticated", "authentication ?(failed|fails|error)", "login required",
			"(登录|令牌|密钥)已?(过期|失效|无效)", "无效的 ?(令牌|密钥|api ?key)", "(身份验证|鉴权|认证)失败",
		},
	},
	{
		meaning: notInPlan,
		openings: []string{
			"your current subscription does not have access", // Kimi, as a 401
			`the \S+ model does not support the coding plan`, // Volcengine, as a 404
		},
		codes: []string{
			"1220", "1311", "1313", "1315", // Zhipu
			miniMax + "2061",
			"commoditynotpurchased", // Alibaba
			"modelnotopen",          // Volcengine
		},
	},
	{
		meaning: throttled,
		words:   []string{"rate ?limit", "too many requests", "throttl", "请求过于频繁", "限流", "速率限制", "(并发数?|频率)过高"},
	},
	{
		// Chat templates, and local servers that answer 500 to what the model cannot take.
		meaning: refused,
		words: []string{
			"jinja exception", `jinja2\.exceptions`, "TemplateError", "(rendering|applying|apply|render) (the )?(prompt with )?(jinja|chat) template",
			"unable to generate parser for this template", "roles must alternate", "system message must be at the beginning",
			"(image|audio) input is not supported", "requires --jinja",
		},
	},
	{
		// Invalid parameters and content filters, under a vendor's own code.
		meaning: refused,
		codes: []string{
			"1210", "1213", "1214", "1215", "1301", // Zhipu
			miniMax + "1026", miniMax + "1027", miniMax + "1042",
			"data_inspection_failed", "datainspectionfailed", "sensitive_words_detected", "content_policy_violation",
		},
		words: []string{"your input was flagged", "^invalid params"},
	},
	{
		// A wrong model, which OpenCode and Kimi report as a 401. Another key would not help.
		meaning:  refused,
		openings: []string{`model (\S+ is not supported|is disabled)`, "free promotion has ended", "your model id does not exist"},
	},
}

// statusOfType gives the status that an error's type stands for inside a 200 reply.
var statusOfType = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"bad_request_error":     http.StatusBadRequest,
	"BadRequestError":       http.StatusBadRequest,
	"permission_error":      http.StatusForbidden,
	"request_too_large":     http.StatusRequestEntityTooLarge,
	"overloaded_error":      statusOverloaded,
}

// statusOverloaded is Anthropic's own.
const statusOverloaded = 529

// leadIn is what may come before the words that open a message: labels such as
// "Error 400:", and words that say whose key or balance it is.
const leadIn = `^(?:[\s:,.!，：-]|\[\w*\]|\d{3}\b|[\w.]*(?:error|exception)\b|` +
	`(?:sorry|please|you|you.ve|you.re|your|the|this|have|has|is|an?|account|user|organization|workspace|team|api|provided|request|requests)\s|sorry,|` +
	`抱歉|您的?|你的?|当前|该|账[户号]|用户|已)*`

type wordPatterns struct {
	// anywhere and opening match a row's words, and decisive its openings.
	anywhere, opening, decisive *regexp.Regexp
}

// vendorWords has an entry for each of vendorErrors. It is compiled at the first
// failure, which most runs of the program never meet.
var vendorWords = sync.OnceValue(func() []wordPatterns {
	compiled := make([]wordPatterns, len(vendorErrors))
	for i, row := range vendorErrors {
		if len(row.words) > 0 {
			compiled[i] = wordPatterns{anywhere: anyOf("", row.words...), opening: anyOf(leadIn, row.words...)}
		}
		if len(row.openings) > 0 {
			compiled[i].decisive = anyOf("^", row.openings...)
		}
	}
	return compiled
})

func anyOf(before string, phrases ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + before + "(?:" + strings.ReplaceAll(strings.Join(phrases, "|"), " ", "[ _-]") + ")")
}

// meaningOf looks an error up by its opening, its code, and then its words. It also returns the words' pattern, if they decided.
func meaningOf(reply ErrorReply, status int) (meaning, *regexp.Regexp) {
	message := reply.ends()
	for i, words := range vendorWords() {
		if words.decisive != nil && words.decisive.MatchString(message) {
			return vendorErrors[i].meaning, nil
		}
	}
	codes := []string{strings.ToLower(reply.Code), strings.ToLower(reply.Type), miniMax + reply.miniMaxCode, google + reply.quotaPeriod}
	for _, row := range vendorErrors {
		if slices.ContainsFunc(codes, func(code string) bool { return slices.Contains(row.codes, code) }) {
			return row.meaning, nil
		}
	}
	for i, words := range vendorWords() {
		if words.anywhere == nil {
			continue
		}
		found := vendorErrors[i].meaning
		inMessage := words.anywhere
		switch trustIn(found, status) {
		case noWords:
			continue
		case openingWords:
			inMessage = words.opening
		}
		if words.anywhere.MatchString(reply.Code) || words.anywhere.MatchString(reply.Type) || inMessage.MatchString(message) {
			return found, words.anywhere
		}
	}
	return unrecognised, nil
}

// trust is how much of an error's text may decide its meaning.
type trust int

const (
	noWords trust = iota
	// openingWords are the code, the type and the start of the message. The rest may quote the prompt.
	openingWords
	allWords
)

// trustIn says which words can give an error of this status that meaning. Status is zero if there is none.
func trustIn(found meaning, status int) trust {
	aboutAccount := status == http.StatusUnauthorized || status == http.StatusPaymentRequired ||
		status == http.StatusForbidden || status == http.StatusTooManyRequests
	switch found {
	case tooLong, refused:
		if status == http.StatusUnauthorized || status == http.StatusPaymentRequired || status == http.StatusNotFound {
			return noWords
		}
		if status == http.StatusTooManyRequests {
			return openingWords // a throttle may go on to advise a shorter prompt
		}
		return allWords
	case badKey:
		if status == http.StatusForbidden {
			return allWords
		}
		if aboutAccount || status >= 500 || status == http.StatusNotFound {
			return noWords // in a 5xx, the key is the one that a relay itself uses
		}
		return openingWords
	case throttled:
		if status == http.StatusUnauthorized || status == http.StatusPaymentRequired || status >= 500 {
			return noWords
		}
	}
	if aboutAccount || status == 0 {
		return allWords
	}
	return openingWords
}
