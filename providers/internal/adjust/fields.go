package adjust

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

const (
	fieldPath = `[\w$][\w$.\[\]/-]*`
	fieldList = `\[?~` + fieldPath + `~(?:, ?~` + fieldPath + `~)*`
)

var (
	unknownField = anyOf(
		`(?:unknown|unrecogni[sz]ed|unsupported|unexpected|extra|extraneous)(?: request| keyword| schema)? (?:field|name|param|parameter|argument|key|keyword|propert(?:y|ie))(?:s|\(s\))?(?: supplied| in object| found)?:? (`+fieldList+`)`,
		`(?:not|n't) (?:support|accept|allow) (?:the )?(?:param|parameter|argument|field)s?:? (`+fieldList+`)`,
		`(?:not|n't) (?:support|accept|allow) (?:the )?~(`+fieldPath+`)~(?: parameter| argument| field|\.?$)`,
		`(?:not supported on this model|(?:argument|parameter|field)s? (?:is |are )?not (?:supported|allowed)): (`+fieldList+`)`,
		`(`+fieldList+`) (?:parameter |field |argument |keyword )?(?:is|are|was|were) (?:currently )?(?:not (?:currently |yet )?(?:supported|allowed|permitted|enabled)|unsupported|deprecated|unexpected)`,
		`(`+fieldPath+`)~:? extra (?:inputs|fields) (?:are )?not permitted`,
		`(temperature|top_p|top_k|\w+_penalty)~(?: does not support [\d.]+ with|: only [\d.]+ is allowed)`,
		`(?:不支持的?|未知的?|无法识别的)(?:参数|字段)[:： ]*(`+fieldList+`)`,
		`不支持 ?~(`+fieldPath+`)~ ?(?:参数|字段)`,
		`(?:参数|字段) ?~(`+fieldPath+`)~ ?不被?支持`,
	)
	// forbiddenExtra is how Pydantic, and so vLLM and Mistral, name a field, with the location before or after.
	forbiddenExtra = anyOf(
		`loc~: ?[\[(][^\])]*?~([\w$]+)~,?[\])], ?~msg~: ?~extra (?:inputs|fields)`,
		`extra (?:inputs|fields) (?:are )?not permitted(?: at |, field: |~, ?~loc~: ?)(?:[\[(][^\])]*?~([\w$]+)~[\])]|~(`+fieldPath+`))`,
	)
	noThinking   = anyOf(`(?:does not|doesn't) support (?:extended )?thinking`)
	thinkingForm = anyOf(`adaptive~ thinking`)
	lastName     = anyOf(`([a-z_$][\w$-]{0,47})[^a-z_$]*$`)
	// condition marks a refusal of a field only together with something else.
	condition = anyOf(`\b(?:when|if|unless|while|without|together with|in combination with) [^.]{0,30}(?:thinking|reasoning|tools|response_format|temperature|top_p)`)
	// streamOptions is a field that only the gateway adds, so any complaint about it will do.
	streamOptions = anyOf(`(stream_options)`)
	unknownParam  = anyOf(`"param": ?"(` + fieldPath + `)", ?"code": ?"(?:unknown|unsupported)_parameter"`)
)

// unknownFields returns the fields that the refusal calls unknown, each without its path.
func (w *words) unknownFields() (fields []string) {
	lists := slices.Concat(w.find(unknownField), w.find(forbiddenExtra))
	if len(lists) > 0 {
		lists = append(lists, w.findIn(w.body, forbiddenExtra)...) // the message is only the first of a list
	}
	if len(lists) == 0 {
		lists = slices.Concat(w.findIn(w.body, unknownParam), w.find(streamOptions))
	}
	for _, list := range lists {
		for path := range strings.SplitSeq(list, ",") {
			name := lastName().FindStringSubmatch(path)
			if name != nil && !slices.Contains(fields, name[1]) && len(fields) < maxMatches {
				fields = append(fields, name[1])
			}
		}
	}
	return fields
}

// optionalFields may return any name: omitField changes nothing for one that a request needs.
func optionalFields(w *words, d *Draft) []string {
	fields := w.unknownFields()
	if d.Model.Protocol == providers.AnthropicMessages && w.find(noThinking) != nil {
		fields = append(fields, "thinking")
	}
	if d.Model.Protocol == providers.Responses {
		fields = append(fields, responsesFields(w)...)
	}
	// These have rows of their own, which lose less.
	fields = slices.DeleteFunc(fields, func(field string) bool {
		return field == "effort" || field == "cache_control" || field == "thinking" && thinkingForm().MatchString(w.text)
	})
	if i := slices.Index(fields, "include_usage"); i >= 0 {
		fields[i] = "stream_options"
	}
	return fields
}

// omitField leaves out a tuning field, one that the gateway does not know, or one that an encoder adds.
func omitField(d *Draft, field string) {
	d.omitted = append(d.omitted, field)
	var had bool
	switch field {
	case "temperature":
		had = unset(&d.Temperature)
	case "top_p":
		had = unset(&d.TopP)
	case "top_k":
		had = unset(&d.TopK)
	case "parallel_tool_calls", "disable_parallel_tool_use":
		had = unset(&d.ParallelCalls)
	case "stop", "stop_sequences":
		had = len(d.Stop) > 0
		d.Stop = nil
	case "strict":
		d.Tools, had = edited(d.Tools, func(_ int, tool *providers.Tool) bool { return unset(&tool.Strict) })
	default:
		had = d.removeExtras(field)
	}
	if had {
		d.Drop("field:" + field)
	}
}

func unset[T any](field **T) (wasSet bool) {
	wasSet = *field != nil
	*field = nil
	return wasSet
}

// removeExtras spares opaque parts and hosted tools, whose unknown fields are their content.
func (d *Draft) removeExtras(field string) bool {
	inRequest := removeExtra(&d.Extra, field)
	var inTools, inMessages bool
	d.Tools, inTools = edited(d.Tools, func(_ int, tool *providers.Tool) bool { return tool.Hosted == "" && removeExtra(&tool.Extra, field) })
	d.Messages, inMessages = edited(d.Messages, func(_ int, message *providers.Message) bool { return removeExtra(&message.Extra, field) })
	inParts := d.editParts(func(_ int, part *providers.Part) bool {
		return part.Kind != providers.OpaquePart && removeExtra(&part.Extra, field)
	})
	return inRequest || inTools || inMessages || inParts
}

func removeExtra(extra *json.RawMessage, field string) (removed bool) {
	if *extra == nil || !bytes.Contains(*extra, []byte(field)) {
		return false
	}
	members := objectOf(*extra)
	if !members.remove(field) {
		return false
	}
	*extra = nil
	if len(members) > 0 {
		*extra = json.RawMessage(members.encode())
	}
	return true
}

func omitSampling(d *Draft, which string) {
	had := unset(&d.TopP)
	if which == "all" {
		had = had || d.Temperature != nil || d.TopK != nil
		d.Temperature, d.TopK = nil, nil
	}
	if had {
		d.Drop("sampling")
	}
}

var betaRefusal = anyOf(`unexpected value\(s\) (.{1,600}) for the ~anthropic-beta`, `(?:unsupported|invalid|unknown) (?:anthropic.)?beta (?:flag|header|feature)s?(.{0,600})`)

// refusedBetas returns those that the refusal names, or else all of the request's.
func refusedBetas(w *words, d *Draft) []string {
	named := w.find(betaRefusal)
	if named == nil {
		return nil
	}
	betas := betasOf(d)
	isUnnamed := func(beta string) bool { return !strings.Contains(named[0], beta) }
	if some := slices.DeleteFunc(slices.Clone(betas), isUnnamed); len(some) > 0 {
		betas = some
	}
	return betas[:min(len(betas), maxMatches)]
}

func betasOf(d *Draft) []string {
	return strings.FieldsFunc(d.Beta, func(r rune) bool { return r == ',' || r == ' ' })
}

func omitBeta(d *Draft, beta string) {
	betas := betasOf(d)
	if slices.Contains(betas, beta) {
		d.Beta = strings.Join(slices.DeleteFunc(betas, func(other string) bool { return other == beta }), ",")
		d.Drop("beta:" + beta)
	}
}
