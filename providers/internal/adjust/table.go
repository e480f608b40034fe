package adjust

// row is one kind of adjustment. docs/adjustments.md lists them all.
type row struct {
	// name is stored, and shown in x-adapter-dropped.
	name      string
	recognise recogniser
	// apply changes the draft, and calls Drop if that alters this request. It must be
	// idempotent, and change a message the same way in every turn, for the prompt cache.
	apply func(d *Draft, value string)
	// setByUser reports whether a setting decides the matter. It may be nil.
	setByUser func(s *Settings, value string) bool

	// many lets several values hold at once. Otherwise a new one replaces the old.
	many bool
	// fallback is tried only if no other row changes the request, since it loses more.
	fallback bool
	// once is for a refusal that depends on the request, and so is never remembered.
	once bool
	// broad changes every later request, so it is not remembered from a refusal that names a condition.
	broad bool
	// onOverflow also reads a refusal that was classified as a context overflow.
	onOverflow bool
}

// isLasting reports whether a refusal that the row has recognised says something about later requests.
func (r *row) isLasting(w *words) bool {
	conditional := r.broad && condition().MatchString(w.text)
	return !r.once && !conditional && !w.mayBeQuoted()
}

const forcedToolWhileThinking = `(?:thinking|reason(?:er|ing))[^.]{0,60}(?:not support|not be enabled|incompatible|not compatible|不支持)[^.]{0,40}tool_choice` +
	`|tool_choice[^.]{0,100}(?:thinking|reasoning|思考)`

// table is in the order in which adjustments are applied.
var table = []row{
	{
		name: "effort_with_tools",
		recognise: says(`tools with ~reasoning_effort~ (?:are|is) not supported`,
			`tools[^.]{0,80}set ~reasoning_effort~ to ~none`, `reasoning_effort~ (?:is not supported|cannot be used) (?:together )?with (?:function )?tools`),
		apply:     noEffortWithTools,
		setByUser: effortIsSet,
	},
	{
		name:      "thinking_with_forced_tool",
		recognise: says(forcedToolWhileThinking),
		apply:     noThinkingWithForcedTool,
		setByUser: effortIsSet,
	},
	{
		name: "tool_choice",
		recognise: firstOf(refusesField("", "tool_choice"), says(forcedToolWhileThinking,
			`(?:not support|support the provided|unsupported|不支持)[^.]{0,30}tool_choice`, `invalid ~tool_choice~ type`,
			`tool[_ ]choice[^.]{0,60}(?:not supported|not compatible|only supports?|must be ~auto|should be \[~none~, ~auto~\]|不支持|仅支持)`)),
		apply:     forceToolInWords,
		setByUser: inExtraBody("tool_choice"),
		fallback:  true,
	},
	{
		name: "thinking_off",
		recognise: says(`thinking\.type\.disabled~ is not supported`, `(?:thinking|reasoning)[^.]{0,60}cannot be (?:disabled|turned off)`, `不支持关闭思考`,
			`only works in thinking mode`, `enable_thinking~ parameter is restricted to true`),
		apply:     leaveThinkingOn,
		setByUser: inExtraBody("thinking", "enable_thinking", "reasoning_effort"),
	},
	{
		name:      "effort_level",
		recognise: acceptedEfforts,
		apply:     nearestEffort,
		broad:     true,
		setByUser: inExtraBody("reasoning_effort"),
	},
	{
		name: "reasoning_effort",
		recognise: firstOf(refusesField("", "reasoning_effort", "reasoningEffort", "effort", "output_config"),
			says(`(?:does not|doesn't) support (?:the )?~(?:thinking|reasoning|effort)\b`,
				`(?:thinking|reasoning)(?: level| effort)? is not (?:supported|enabled) (?:for|by|on|with) (?:this|the) model`, `不支持(?:深度)?思考`)),
		apply:     noEffort,
		broad:     true,
		setByUser: effortIsSet,
		fallback:  true,
	},
	{
		name: "thinking_type",
		recognise: firstOf(
			saysFor("adaptive", `thinking\.type\.enabled~ is not supported`),
			saysFor("enabled", `adaptive~ thinking is not supported`, `thinking\.type\.adaptive~ is not supported`,
				`thinking[^\n]{0,40}(?:input tag|unknown variant|invalid value:?) ~adaptive`, `thinking\.type[^\n]{0,40}(?:should|must) be (?:one of )?\W{0,3}(?:enabled|disabled)`)),
		apply:     func(d *Draft, value string) { d.ThinkingType = value },
		setByUser: inExtraBody("thinking"),
	},
	{
		name:      "cache_control",
		recognise: refusedMarkers,
		apply:     noMarkers,
		setByUser: func(s *Settings, _ string) bool { return s.CacheMarkers != nil },
	},
	{
		name:      "tool_type",
		recognise: refusedToolTypes,
		apply:     withoutToolType,
		many:      true,
	},
	{
		name:      "field",
		recognise: optionalFields,
		apply:     omitField,
		broad:     true,
		setByUser: fieldIsSet,
		many:      true,
	},
	{
		name: "sampling",
		recognise: firstOf(
			saysFor("top_p", `temperature~ and ~top_p~ cannot both`),
			saysFor("all", `(?:temperature|top_p|top_k)~ (?:may only|must) be [^\n]{1,60} when thinking`)),
		apply: omitSampling,
		once:  true,
	},
	{
		name:      "beta",
		recognise: refusedBetas,
		apply:     omitBeta,
		many:      true,
	},
	{
		name: "max_tokens_field",
		recognise: firstOf(
			saysFor("max_completion_tokens", `use ~max_completion_tokens~ instead`), refusesField("max_completion_tokens", "max_tokens"),
			refusesField("max_tokens", "max_completion_tokens")),
		apply:     func(d *Draft, value string) { d.LimitField = value },
		setByUser: func(s *Settings, _ string) bool { return isChosen(s.MaxTokensField) || s.hasExtra(limitFields...) },
	},
	{
		name:       "max_tokens_above_model_limit",
		recognise:  modelLimit,
		apply:      capOutput,
		setByUser:  func(s *Settings, _ string) bool { return s.HasOutputLimit || s.hasExtra(limitFields...) },
		onOverflow: true,
	},
	{
		name:       "context_window",
		recognise:  overfilledWindow,
		apply:      setWindow,
		setByUser:  func(s *Settings, _ string) bool { return s.HasWindow },
		onOverflow: true,
	},
	{
		name:       "max_tokens_above_window",
		recognise:  roomInWindow,
		apply:      func(d *Draft, value string) { d.lowerToRoom(atoi(value)) },
		setByUser:  inExtraBody(limitFields...),
		once:       true,
		onOverflow: true,
	},
	{
		name:      "response_format",
		recognise: refusedFormat,
		apply:     formatInWords,
		setByUser: inExtraBody("response_format"),
	},
	{
		name: "missing_reasoning",
		recognise: says(`reasoning_content~ (?:field )?(?:is (?:missing|required)|(?:in (?:the )?thinking mode )?must be (?:passed|provided|sent|included))`,
			`missing (?:the |required )?(?:field )?~reasoning_content`, `(?:缺少|缺失|必须回传)[^。]{0,12}reasoning_content`),
		apply: func(d *Draft, _ string) { d.StandInReasoning = true },
	},
	{
		name:      "reasoning",
		recognise: func(*words, *Draft) []string { return nil }, // only send_reasoning = false asks for it
		apply:     noReasoning,
	},
	{
		name: "thinking_signature",
		recognise: says(`invalid ~signature~ in ~thinking~ block`, `invalid ~data~ in ~redacted_thinking~ block`,
			`encrypted.content[^\n]{0,200}could not be (?:verified|decrypted)`, `could not decrypt the provided encrypted_content`),
		apply: noSignatures,
		once:  true,
	},
	{
		name:      "missing_thought_signature",
		recognise: says(`missing (?:a |the )?~thought[_ ]?signature`, `thought[_ ]?signature~ is (?:missing|required)`),
		apply:     func(d *Draft, _ string) { d.StandInSignature = true },
	},
	{
		name: "system_role",
		recognise: firstOf(
			saysFor("all", `system role (?:is )?not supported`, `developer instruction is not enabled`, `role~ does not support ~system`),
			says(`system~ (?:messages?|role|prompt)[^.]{0,40}(?:at the (?:very )?(?:beginning|start)|(?:be|as|come|appear) (?:the )?first)`,
				`(?:unexpected|invalid)(?: message)? role:? ~system`, `only (?:one|a single) system message`, `roles are supported[^.]{0,40}(?:got|system)`,
				`expected last role [^.]{0,80} got system`, `system[^。]{0,20}(?:开头|第一条|首条|首位)`, rolesMustAlternate)),
		apply:     systemAsUser,
		setByUser: func(s *Settings, value string) bool { return isChosen(s.LateSystemRole) && value == "" },
	},
	{
		name: "alternating_roles",
		recognise: says(rolesMustAlternate, `not support (?:successive|consecutive) (?:user|assistant)`, `(?:consecutive|successive) (?:user|assistant) messages`,
			`(?:unexpected role ~user~ after role ~user|unexpected role ~assistant~ after role ~assistant)`, `2 or more assistant messages`, `(?:角色|role)[^。]{0,20}交替`),
		apply: func(d *Draft, _ string) {
			d.MergeTurns = true
			d.AnswerResults = true
		},
	},
	{
		name:      "user_after_tool",
		recognise: says(`role ~user~ after role ~tool`, `user~ (?:message|role|turn) (?:cannot|must not|may not) (?:directly )?(?:follow|come after) (?:a )?~tool`),
		apply:     func(d *Draft, _ string) { d.AnswerResults = true },
	},
	{
		name: "call_ids",
		recognise: says(`tool.call.ids?\b[^\n]{0,200}(?:length (?:of )?9|9 (?:alphanumeric )?characters)`,
			`(?:tool_calls\[\d+\]\.id|call_id)~: string too long`),
		apply: shortenCallIDs,
	},
	{
		name: "schema_pattern",
		recognise: says(`is not a ~regex`, `invalid (?:regex|regular expression)`, `regex lookaround is not supported`, `pattern must start with ~\^`,
			`(?:schema|grammar)[^\n]{0,200}(?:\\p\{|(?:invalid|unsupported) (?:pattern|escape))`),
		apply: removeRarePatterns,
	},
	{
		name: "schema_ref",
		recognise: firstOf(
			refusesField("all", "$ref", "$defs", "definitions"),
			saysFor("siblings", `when using ~\$ref`, `\$ref~ (?:cannot|must not|may not) (?:have|be (?:used|combined))`, `(?:alongside|beside|next to|siblings? (?:of|to)) ~\$ref`),
			saysFor("all", `(?:unsupported|not support|cannot resolve|unresolved)[^.]{0,30}\$ref`, `references must start with`)),
		apply: inlineRefs,
	},
	{
		name: "schema_root_union",
		recognise: says(`(?:oneOf|anyOf|allOf)[^.]{0,80}at the (?:top.level|root)`, `(?:top.level|root)[^.]{0,40}(?:oneOf|anyOf|allOf)`,
			`when using anyOf, type should be defined`, `schema must be a JSON Schema of ~type: ~object`),
		apply: flattenRootUnions,
	},
	{
		name:      "schema_keyword",
		recognise: refusedKeywords,
		apply:     removeKeyword,
		many:      true,
	},
	{
		name: "image",
		recognise: firstOf(
			saysFor("url", `image URLs are not (?:currently )?supported`),
			says(`(?:unknown variant|input tag|(?:unsupported|unknown|invalid) (?:message )?(?:content|part)(?: part| block)? type:?|invalid value:) ~(?:input_)?image(?:_url)?\b`, `image_url~ is (?:only supported by|not supported)`,
				`(?:image(?:_url)?~ (?:inputs?|content)|images|vision|multi-?modal(?: inputs?)?) (?:is|are) not (?:supported|enabled)`,
				`(?:not|n't|that) support (?:image(?:s|_url| inputs?| content)|vision|multi-?modal)`, `not a (?:multi-?modal|vision|VLM)\b`,
				`missing data required for image input`, `at most 0 image`, `不支持(?:图片|图像|视觉|多模态)(?:输入|理解|内容|$|[，。])`, onlyTextParts)),
		apply:     replaceImages,
		setByUser: func(s *Settings, value string) bool { return s.HasImages && value == "" },
	},
	{
		name: "document",
		recognise: says(`(?:unknown variant|input tag|(?:unsupported|unknown|invalid) (?:message )?(?:content|part)(?: part| block)? type:?|invalid value:) ~(?:file|input_file|document)\b`,
			`^invalid message format$`, `unsupported content\[\]\.type`, `(?:not|n't|that) support (?:file|pdf|document)(?:s\b| inputs?| content| parts?)`,
			`(?:file|pdf|document)~ (?:inputs?|content|parts?|blocks?)(?: types?)? (?:is|are) not supported`,
			`type ~(?:file|document)~ is not supported`, `不支持(?:文件|文档|PDF)(?:输入|内容|$|[，。])`, onlyTextParts),
		apply: replaceDocuments,
	},
}

const (
	rolesMustAlternate = `(?:roles?|messages?|message\(s\)) (?:must|should) alternate`
	onlyTextParts      = `content~ must be a string|only supports? text (?:input|content)|only ~text~ content|content\.type[^\n]{0,40}\[~text~\]|unexpected item type in content`
)

// rowNamed returns an empty row for a name that only a later version knows.
func rowNamed(name string) *row {
	for i := range table {
		if table[i].name == name {
			return &table[i]
		}
	}
	return &row{}
}
