package adjust_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
)

// quirk is one thing that servers refuse, in the words of each.
type quirk struct {
	change     func(*providers.Request)
	is, unless string
	status     int
	wordings   []string
	// learnt is all that must be remembered, and sends matches the request that is accepted.
	learnt, sends string
	// named is in x-adapter-dropped, if that differs from the row that is learnt.
	named string
}

func forced(req *providers.Request) {
	req.ToolChoice = providers.ToolChoice{Mode: providers.ToolRequired, Name: "weigh"}
}

func withSchema(req *providers.Request) {
	req.Format = providers.Format{JSON: true, Schema: []byte(`{"properties":{"glaze":{}}}`)}
}

func withEffort(effort string) func(*providers.Request) {
	return func(req *providers.Request) { req.Effort = effort }
}

func withExtra(fields string) func(*providers.Request) {
	return func(req *providers.Request) { req.Extra = []byte(fields) }
}

func claudeThinking(thinking string) func(*providers.Request) {
	return func(req *providers.Request) {
		toClaude(req)
		req.Thinking = []byte(thinking)
		req.Temperature, req.TopP = nil, nil
	}
}

var quirks = []quirk{
	{is: `"stream_options"`, learnt: "field:stream_options", wordings: []string{
		`Bad request: json: unknown field "stream_options"`, "Unrecognized request argument supplied: stream_options", "Unknown parameter: 'stream_options.include_usage'.",
		`{"object":"error","message":{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}}`,
		`1 validation error: {'type': 'extra_forbidden', 'loc': ('body', 'stream_options'), 'msg': 'Extra inputs are not permitted', 'input': {'include_usage': True}}`,
		"Extra inputs are not permitted, field: 'stream_options', value: {}", "不支持的参数：stream_options", "stream_options: not on this deployment",
		"Additional properties are not allowed ('stream_options' was unexpected)",
		"Extra parameters ['stream_options'] are not allowed when extra-parameters is not set or set to be 'error'.",
	}},
	{is: `"store"`, learnt: "field:store", sends: `"seed":1`, wordings: []string{
		`[{"error":{"code":400,"message":"Invalid JSON payload received. Unknown name \"store\": Cannot find field."}}]`, "property 'store' is unsupported",
		"Argument not supported on this model: store", "Argument not supported: store",
		`{"error":{"message":"Bad parameter.","param":"store","code":"unsupported_parameter"}}`,
		"body.store: property 'body.store' is unsupported", "Unrecognized key(s) in object: 'store'",
		"litellm.UnsupportedParamsError: ollama does not support parameters: ['store'], for model=m.", "Validation: Unsupported parameter(s): `store`",
		"Failed to deserialize the JSON body into the target type: unknown field `store`, expected one of `model`, `temperature`, `seed`",
		"Malformed input request: #: extraneous key [store] is not permitted",
	}},
	{is: `"store"|"seed"`, status: 422, learnt: "field:store field:seed", wordings: []string{
		`{"detail":[{"loc":["body","store"],"msg":"Extra inputs are not permitted"},{"loc":["body","seed"],"msg":"Extra inputs are not permitted"}]}`,
		"Unrecognized request arguments supplied: store, seed",
	}},
	{is: `"store"`, status: 200, learnt: "field:store", wordings: []string{`data: {"error":{"message":"Unknown parameter: 'store'."}}` + "\n\n"}},
	{is: `"temperature"`, learnt: "field:temperature", sends: `"top_p"`, wordings: []string{
		"Unsupported value: 'temperature' does not support 0.2 with this model. Only the default (1) value is supported.",
		"Unsupported parameter: 'temperature' is not supported with this model.", "invalid temperature: only 1 is allowed for this model",
		"deepseek-reasoner does not support the parameter `temperature`", "This model doesn't support the temperature field. Remove temperature and try again.",
	}},
	{is: `"reasoning_content"`, learnt: "field:reasoning_content", wordings: []string{
		"messages.1.assistant.reasoning_content: property 'messages.1.assistant.reasoning_content' is unsupported",
		"'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property 'reasoning_content' is unsupported)]",
		"Extra inputs are not permitted, field: 'messages[2].reasoning_content', value: 'x'",
	}},
	{is: `"top_p"`, named: "field:top_p", wordings: []string{"top_p is not supported when reasoning is enabled"}},
	{change: toClaude, is: `"temperature"`, learnt: "field:temperature", wordings: []string{"`temperature` is deprecated for this model."}},
	{change: toClaude, is: `"context_management"`, learnt: "field:context_management", wordings: []string{"context_management: Extra inputs are not permitted"}},
	{change: toClaude, is: `"strict"`, learnt: "field:strict", wordings: []string{"tools.0.custom.strict: Extra inputs are not permitted"}},
	{change: toClaude, is: `"thinking":\{`, learnt: "field:thinking", wordings: []string{`"granite4:3b" does not support thinking`}},
	{change: toClaude, is: `"top_p"`, named: "sampling", sends: `"temperature"`, wordings: []string{"`temperature` and `top_p` cannot both be specified for this model. Please use only one."}},
	{change: toClaude, is: `two-2026`, learnt: "beta:two-2026", sends: `^one-2025\{`, wordings: []string{"Unexpected value(s) `two-2026` for the `anthropic-beta` header."}},
	{change: toClaude, is: `"signature"`, named: "thinking_signature", wordings: []string{"messages.1.content.0: Invalid `signature` in `thinking` block"}},

	{is: `"reasoning_effort"`, learnt: "reasoning_effort", wordings: []string{
		`"granite4:3b" does not support thinking`, "Unrecognized request argument supplied: reasoning_effort", "`reasoning_effort` is not supported with this model",
		"Model grok-4 does not support parameter reasoningEffort.", "reasoning_effort is not enabled for this model",
	}},
	{change: toClaude, is: `"effort"`, learnt: "reasoning_effort", named: "field:effort", sends: `"adaptive"`, wordings: []string{
		"This model does not support the effort parameter.", "output_config: Extra inputs are not permitted",
	}},
	{is: `"xhigh"`, learnt: "effort_level:low,medium,high", sends: `"reasoning_effort":"high"`, wordings: []string{
		`1 validation error: {'type': 'literal_error', 'loc': ('body', 'reasoning_effort'), 'msg': "Input should be 'low', 'medium' or 'high'", 'input': 'xhigh'}`,
		"Unsupported value: 'reasoning_effort' does not support 'xhigh' with this model. Supported values are: 'low', 'medium', and 'high'.",
		"Invalid value: 'xhigh'. Supported values are: 'low', 'medium', and 'high'.", "`reasoning_effort` must be one of `low`, `medium`, or `high`",
		"reasoning_effort: unknown variant `xhigh`, expected one of `low`, `medium`, `high`", "reasoning_effort 参数非法，可选值为 low、medium、high",
		`level "xhigh" not supported, valid levels: low, medium, high`, "Expected one of ('low', 'medium', 'high') at 'reasoning.effort', got 'xhigh'",
	}},
	{change: withEffort("medium"), is: `"medium"`, learnt: "effort_level:low,high,max", sends: `"reasoning_effort":"high"`, wordings: []string{
		"This model always engages in thinking and cannot be disabled; please use low, high, or max", "该模型始终思考，不支持关闭思考；请使用 low、high 或 max。",
	}},
	{change: withEffort("minimal"), is: `"minimal"`, learnt: "effort_level:none,low,medium,high,max", sends: `"reasoning_effort":"low"`, wordings: []string{
		`invalid reasoning value: 'minimal' (must be "high", "medium", "low", "max", or "none")`,
	}},
	{is: `"xhigh"`, learnt: "effort_level:none,minimal,low,medium,high,max", sends: `"reasoning_effort":"high"`, wordings: []string{"Invalid reasoning effort: xhigh"}},
	{is: `"reasoning_effort"`, learnt: "effort_level:none", wordings: []string{"`reasoning_effort` must be one of `none` or `default`"}},
	{change: toClaude, is: `"xhigh"`, learnt: "effort_level:low,medium,high,max", sends: `"effort":"high"`, wordings: []string{
		"This model does not support effort level 'xhigh'. Supported levels: high, low, max, medium.",
	}},
	{is: `"tools"`, unless: `"reasoning_effort":"none"`, learnt: "effort_with_tools", sends: `"tools"`, wordings: []string{
		"Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
	}},
	{change: forced, is: `"tool_choice"`, unless: `"reasoning_effort":"none"`, learnt: "thinking_with_forced_tool", sends: `"tool_choice"`, wordings: []string{
		"Thinking mode does not support this tool_choice", "tool_choice 'specified' is incompatible with thinking enabled",
		"The tool_choice parameter does not support being set to required or object in thinking mode",
	}},
	{change: forced, is: `"tool_choice"`, learnt: "tool_choice", sends: `calling the tool weigh.*"xhigh"`, wordings: []string{
		"deepseek-reasoner does not support this tool_choice", "No endpoints found that support the provided 'tool_choice' value.",
		"Invalid tool_choice type: 'object'. Supported string values: none, auto, required",
		`tool_choice is one of the strings that should be ["none", "auto"]`, "Tool choice must be auto", `tool_choice: type "tool" and "any" are not supported for this model.`,
	}},
	{change: func(req *providers.Request) { toClaude(req); forced(req) }, is: `"adaptive"`, learnt: "thinking_with_forced_tool", sends: `"type":"tool".*"disabled"`, wordings: []string{
		"Thinking may not be enabled when tool_choice forces tool use.",
	}},
	{change: claudeThinking(`{"type":"adaptive"}`), is: `"adaptive"`, learnt: "thinking_type:enabled", sends: `"budget_tokens"`, wordings: []string{
		"adaptive thinking is not supported on this model", "thinking: Input tag 'adaptive' found using 'type' does not match any of the expected tags: 'disabled', 'enabled'",
	}},
	{change: claudeThinking(`{"type":"enabled","budget_tokens":2048}`), is: `"enabled"`, learnt: "thinking_type:adaptive", sends: `"adaptive"`, wordings: []string{
		`"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`,
	}},
	{change: claudeThinking(`{"type":"disabled"}`), is: `"disabled"`, learnt: "thinking_off", wordings: []string{`"thinking.type.disabled" is not supported for this model.`}},
	{change: withEffort("none"), is: `"none"`, learnt: "thinking_off", wordings: []string{
		"Reasoning is mandatory for this endpoint and cannot be disabled.", "Budget 0 is invalid. This model only works in thinking mode.",
		"The value of the enable_thinking parameter is restricted to True.",
	}},
	{change: withEffort("none"), is: `"none"`, learnt: "thinking_off effort_level:low,high,max", wordings: []string{
		"This model always engages in thinking and cannot be disabled; please use low, high, or max", "该模型始终思考，不支持关闭思考；请使用 low、high 或 max。",
	}},
	{change: withExtra(`{"enable_thinking":false}`), is: `"enable_thinking"`, learnt: "thinking_off", wordings: []string{"The value of the enable_thinking parameter is restricted to True."}},
	{change: withExtra(`{"thinking":{"type":"disabled"}}`), is: `"disabled"`, learnt: "thinking_off", wordings: []string{"This model always engages in thinking and cannot be disabled"}},
	{change: withExtra(`{"enable_thinking":true}`), is: `"enable_thinking"`, learnt: "field:enable_thinking", wordings: []string{
		"Value error, current model does not support parameter `enable_thinking`.",
	}},
	{change: func(req *providers.Request) { req.Model.ID = "claude-x" }, is: "cache_control", learnt: "cache_control", wordings: []string{
		"messages.0.content.0.cache_control: Extra inputs are not permitted",
		"You invoked an unsupported model or your request did not allow prompt caching.",
	}},

	{is: `"max_tokens"`, learnt: "max_tokens_field:max_completion_tokens", sends: `"max_completion_tokens":32000`, wordings: []string{
		"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
	}},
	{
		change: func(req *providers.Request) { req.OutputLimitField = "max_completion_tokens" },
		is:     `"max_completion_tokens"`, learnt: "max_tokens_field:max_tokens", sends: `"max_tokens":32000`,
		wordings: []string{"Unrecognized request argument supplied: max_completion_tokens"},
	},
	{is: `:32000`, learnt: "max_tokens_above_model_limit:8192", sends: `"max_tokens":8192`, wordings: []string{
		"Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", "Range of max_tokens should be [1, 8192]", "max_tokens参数非法：限制数值范围[1,8192]",
		"max_tokens is too large: 32000. This model supports at most 8192 completion tokens, whereas you provided 32000.",
		"`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model",
		"The parameter `max_tokens` specified in the request are not valid: integer above maximum value, expected a value <= 8192, but got 32000 instead.",
		"Unable to submit request because it has a maxOutputTokens value of 32000 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
		"The maximum tokens you requested exceeds the model limit of 8192. Try again with a maximum tokens value that is lower than 8192.",
		"invalid params, model[m] does not support max tokens > 8192 (2013)", "too many tokens: max tokens must be less than or equal to 8192, the maximum output for this model",
		"The max_tokens parameter is illegal.：限制数值范围[1,8192]",
	}},
	{change: toClaude, is: `:32000`, learnt: "max_tokens_above_model_limit:8192", wordings: []string{"max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for m"}},
	{is: `:32000`, learnt: "context_window:8192", named: "max_tokens_above_window", wordings: []string{"max_tokens (32000) have exceeded max_seq_len (8192) limit."}},
	{is: `:(32000|16384)`, learnt: "max_tokens_above_model_limit:8192", wordings: []string{"max_tokens is too large"}},
	{is: `:32000`, learnt: "context_window:40960", named: "max_tokens_above_window", sends: `"max_tokens":26960`, wordings: []string{
		"'max_tokens' or 'max_completion_tokens' is too large: 32000. This model's maximum context length is 40960 tokens and your request has 14000 input tokens (32000 > 40960 - 14000).",
		"This model's maximum context length is 40960 tokens. However, you requested 46000 tokens (14000 in the messages, 32000 in the completion). Please reduce the length of the messages or completion.",
		"This endpoint's maximum context length is 40960 tokens. However, you requested about 46000 tokens (4000 of text input, 10000 of tool input, 32000 in the output).",
		"This model's maximum context length is 40960 tokens. However, you requested 32000 output tokens and your prompt contains at least 14000 input tokens, for a total of at least 46000 tokens.",
		"You passed 14000 input tokens and requested 32000 output tokens. However, the model's context length is only 40960 tokens.",
		"Requested token count exceeds the model's maximum context length of 40960 tokens. You requested a total of 46000 tokens: 14000 tokens from the input messages and 32000 tokens for the completion.",
		"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 40960. Given: 14000 `inputs` tokens and 32000 `max_new_tokens`",
		"input length and `max_tokens` exceed context limit: 14000 + 32000 > 40960, decrease input length or `max_tokens` and try again",
	}},

	{change: withSchema, is: `"json_schema"`, learnt: "response_format:json_object", sends: `You keep bees[^}]*glaze.*"json_object"`, wordings: []string{
		"This response_format type is unavailable now", "Invalid parameter: 'response_format' of type 'json_schema' is not supported with this model.",
		"This model does not support response format `json_schema`.", "response_format.type: unknown variant `json_schema`, expected `text` or `json_object`",
		"The parameter `response_format.type` specified in the request are not valid: `json_schema` is not supported by this model.",
	}},
	{change: withSchema, is: `"response_format"`, learnt: "response_format:text", sends: `glaze`, wordings: []string{`unknown field "response_format"`}},
	{change: func(req *providers.Request) { req.Format.JSON = true }, is: `"json_object"`, learnt: "response_format:json_schema", sends: `one JSON object`, wordings: []string{
		`{"error":"'response_format.type' must be 'json_schema' or 'text'"}`,
	}},
	{change: func(req *providers.Request) { toClaude(req); withSchema(req) }, is: `"json_schema"`, learnt: "response_format:json_object", sends: `glaze`, wordings: []string{
		"'claude-3-haiku' does not support output format.", "output_config.format: Extra inputs are not permitted",
	}},
	{is: `null,"tool_calls"`, learnt: "missing_reasoning", wordings: []string{
		"thinking is enabled but reasoning_content is missing in assistant tool call message at index 1",
		"Missing `reasoning_content` field in the assistant message at message index 2.", "The `reasoning_content` in the thinking mode must be passed back to the API.",
	}},
	{unless: `skip_thought_signature_validator`, learnt: "missing_thought_signature", wordings: []string{
		"Function call is missing a thought_signature in functionCall parts.", "Unable to submit request because function call `weigh` in the 2. content block is missing a `thought_signature`.",
	}},
	{is: `\},\{"role":"system"`, learnt: "system_role", sends: `"system","content":"You keep.*"user","content":"Use pounds`, wordings: []string{
		"System message must be at the beginning.", "invalid params, chat content has invalid message role: system (2013)", "Unexpected role 'system' after role 'assistant'",
	}},
	{is: `"system"`, learnt: "system_role:all", wordings: []string{"System role not supported", "Developer instruction is not enabled for models/gemma-3-27b-it"}},
	{is: `\},\{"role":"system"|spring."\}|Weight"\},\{"role":"user"`, status: 500, learnt: "system_role alternating_roles", sends: `spring.\\n\\nWeigh`, wordings: []string{
		"While executing CallExpression at line 1: Error: Jinja Exception: After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results.",
		"Conversation roles must alternate user/assistant/user/assistant/...",
	}},
	{is: `Weight"\},\{"role":"user"`, learnt: "user_after_tool", wordings: []string{"Unexpected role 'user' after role 'tool'", "Expected last role User or Tool, but got role 'user' after role 'tool'"}},
	{is: `"(tool_call_)?id":"toolu`, learnt: "call_ids", sends: `"id":"[a-zA-Z0-9]{9}"`, wordings: []string{
		"Tool call id was toolu_01HiveEastWeight but must be a-z, A-Z, 0-9, with a length of 9.", "Tool call IDs should be alphanumeric strings with length 9!",
		"Invalid 'messages[2].tool_calls[0].id': string too long. Expected a string with maximum length 40, but got a string with length 51 instead.",
	}},

	{is: `\\p\{`, learnt: "schema_pattern", sends: `"label":\{"type":"string"\},"pattern":\{"type":"string","pattern":"\^a\$"`, wordings: []string{
		`Invalid schema for function 'weigh': "^[^\\p{Cc}]+$" is not a "regex"`, `Invalid schema for function 'weigh': '^[^\\p{Cc}]+$' is not a 'regex'.`,
	}},
	{is: `"\$ref":"[^"]*",`, learnt: "schema_ref:siblings", sends: `"tag":\{"maxLength":7,"type":"string"\}`, wordings: []string{
		"tools.function.parameters is not a valid moonshot flavored json schema, details: <At path 'properties.tag': when using $ref, type should be defined in the referenced schema instead of the parent schema>",
		"Invalid schema for function 'weigh': context=('properties', 'tag'), $ref cannot have keywords {'type'}.",
	}},
	{is: `"\$(ref|defs)"`, learnt: "schema_ref:all", sends: `"maxLength":7`, wordings: []string{`Invalid JSON payload received. Unknown name "$ref" at 'tools[0].function_declarations[0].parameters.properties[2].value': Cannot find field.`}},
	{is: `"oneOf"`, learnt: "schema_root_union", sends: `"do":\{"anyOf":\[\{"enum":\["feed"\]\},\{"enum":\["split"\]\}\]\},"feed_at":\{\},"split_at":\{\}\},"required":\["do"\]`, wordings: []string{
		"Invalid schema for function 'plan': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.",
	}},
	{change: toClaude, is: `"oneOf"`, learnt: "schema_root_union", wordings: []string{"tools.1.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level"}},
	{is: `"exclusiveMinimum"|"const"`, learnt: "schema_keyword:const schema_keyword:exclusiveMinimum", sends: `"minimum":0\},"kind":\{"enum":\["jar"\]`, wordings: []string{
		`Invalid JSON payload received. Unknown name "exclusiveMinimum" at 'tools[0].function_declarations[0].parameters.properties[3].value': Cannot find field.` + "\n" +
			`Invalid JSON payload received. Unknown name "const" at 'tools[0].function_declarations[0].parameters.properties[4].value': Cannot find field.`,
	}},
	{is: `"format"`, learnt: "schema_keyword:format", wordings: []string{
		"GenerateContentRequest.tools[0].function_declarations[0].parameters.properties[url].format: only 'enum' and 'date-time' are supported for STRING type",
		"Invalid schema for function 'weigh': In context=('properties', 'pattern'), 'uri' is not a valid format.", "Unsupported JSON schema fields: {'format'}",
	}},

	{is: `"image_url"`, learnt: "image", sends: `41 kg.*image left out`, wordings: []string{
		"Failed to deserialize the JSON body into the target type: messages[3]: unknown variant `image_url`, expected `text` at line 1 column 512",
		"Invalid content type. image_url is only supported by certain models.", "m is not a multimodal model", "Image inputs are not supported by this model.", "该模型不支持图片输入",
		"this model does not support image input (ref: b8bd630e)", "Model do not support image input", "Model does not support images. Please use a model that does.",
		"The model is not a VLM (Vision Language Model). Please use text-only prompts.",
	}},
	{is: `"image_url"`, status: 500, learnt: "image", wordings: []string{"image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"}},
	{is: `"image_url"`, status: 404, learnt: "image", wordings: []string{"No endpoints found that support image input"}},
	{is: `"image_url"|"file"`, learnt: "image document", wordings: []string{
		"messages[4].content must be a string", "messages.content.type 参数非法，取值范围 ['text']",
		"Content type 'image_url' is not supported by selected model. Only 'text' content type can be used.",
		"messages.content.type is invalid, allowed values: ['text']", "The provided messages input is invalid. The error info is [Unexpected item type in content]",
	}},
	{is: `"url":"http`, learnt: "image:url", wordings: []string{"image URLs are not currently supported, please use base64 encoded data instead"}},
	{is: `"file"`, learnt: "document", sends: `document left out.*"image_url"`, wordings: []string{
		"invalid message format", "unsupported content[].type", "Unknown part type: file", "Invalid value: 'file'. Supported values are: 'text', 'image_url'.", "Invalid request: invalid part type: file",
	}},
}

func TestEachRefusalIsFixedAndRemembered(t *testing.T) {
	for _, q := range quirks {
		for _, wording := range q.wordings {
			t.Run(wording[:min(len(wording), 60)], func(t *testing.T) {
				t.Parallel()
				q.try(t, wording)
			})
		}
	}
}

func (q quirk) try(t *testing.T, wording string) {
	v := newVendor(t, rule{is: q.is, unless: q.unless, status: q.status, says: wording})
	req := agentRequest()
	if q.change != nil {
		q.change(req)
	}
	first := v.ask(t, v.open(t), req)
	if first.err != nil || len(first.sent) < 2 || !matches(q.sends, first.last()) {
		t.Fatalf("attempt %d ended with %v, having sent %s", len(first.sent), first.err, first.last())
	}
	named := q.named
	if named == "" {
		named, _, _ = strings.Cut(strings.Fields(q.learnt)[0], ":")
	}
	if !slices.ContainsFunc(first.dropped, func(name string) bool { return strings.HasPrefix(name, named) }) {
		t.Errorf("%s is not among the dropped %v", named, first.dropped)
	}

	restarted := v.open(t)
	if learnt := strings.Join(restarted.Adjustments(req.Model.ID), " "); learnt != q.learnt {
		t.Fatalf("learnt %q, not %q", learnt, q.learnt)
	}
	if q.learnt == "" || q.named == "max_tokens_above_window" { // these depend on the request
		return
	}
	if second := v.ask(t, restarted, req); len(second.sent) != 1 || second.last() != first.last() {
		t.Errorf("after a restart, sent %v, and not just %s", second.sent, first.last())
	}
}

func TestAServerThatRefusesJSONObjectStillGetsSchemas(t *testing.T) {
	v := newVendor(t, rule{is: `"json_object"`, says: "'response_format.type' must be 'json_schema' or 'text'"})
	remote := v.open(t)
	if got := v.ask(t, remote, agentRequest(func(req *providers.Request) { req.Format.JSON = true })); got.err != nil {
		t.Fatal(got.err)
	}
	if got := v.ask(t, remote, agentRequest(withSchema)); !matches(`"type":"json_schema"`, got.last()) {
		t.Errorf("sent %s", got.last())
	}
}

func TestTheManualListsEveryRow(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/adjustments.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "\n## Learnt adjustments\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(section, -1) {
		listed = append(listed, row[1])
	}
	slices.Sort(listed)
	if names := slices.Sorted(slices.Values(adjust.Names())); !slices.Equal(listed, names) {
		t.Errorf("the manual lists %v, and the table has %v", listed, names)
	}
}
