package adjust

import (
	"slices"

	"github.com/xadapter/x-adapter/providers"
)

// maxRetries is how often one request is adjusted and sent again.
const maxRetries = 4

// Plan is the adjustments of one request, over all of its attempts.
type Plan struct {
	request  *providers.Request
	settings *Settings
	// known are the user's adjustments and those learnt earlier.
	known   []Adjustment
	retries []retry
}

// retry is a refusal, and what was done about it.
type retry struct {
	message string
	// refused is the digest of the request that was refused.
	refused Digest
	found   []finding
}

type finding struct {
	Adjustment
	// lasting is false for one that says nothing about later requests.
	lasting bool
}

// Digest identifies a request as it is sent.
type Digest [32]byte

// NewPlan starts from the user's settings, and from what is learnt of the model as far as they allow.
func NewPlan(req *providers.Request, settings *Settings, learnt []Adjustment) Plan {
	return Plan{request: req, settings: settings, known: append(settings.adjustments(), settings.Allowed(learnt)...)}
}

// Draft returns the request for the next attempt.
func (p *Plan) Draft() *Draft { return p.draftAfter(p.retries) }

func (p *Plan) draftAfter(retries []retry, more ...Adjustment) *Draft {
	adjustments := p.known
	for _, earlier := range retries {
		for _, found := range earlier.found {
			adjustments = with(adjustments, found.Adjustment)
		}
	}
	if len(more) > 0 {
		adjustments = with(adjustments, more...)
	}
	draft := newDraft(p.request, adjustments)
	draft.forcesMarkers = p.settings.CacheMarkers != nil && *p.settings.CacheMarkers
	return draft
}

// Revise adds the adjustments that a refusal asks for, and reports whether there is now a
// request to send that has not been refused yet. digest encodes a draft as it would be sent.
func (p *Plan) Revise(refusal Refusal, digest func(*Draft) Digest) bool {
	if !p.settings.learns() || len(p.retries) == maxRetries || !refusal.isAboutTheRequest() {
		return false
	}
	next := retry{message: refusal.Message, refused: digest(p.Draft())}
	words := readRefusal(refusal, p.request)
	for _, fallback := range []bool{false, true} {
		if next.found == nil {
			next.found = p.find(words, fallback, func(d *Draft) bool { return digest(d) != next.refused })
		}
	}
	if next.found == nil {
		return false
	}

	retries := append(slices.Clone(p.retries), next)
	wasRefused := func(retries []retry) bool {
		revised := digest(p.draftAfter(retries))
		return slices.ContainsFunc(retries, func(earlier retry) bool { return earlier.refused == revised })
	}
	if last := len(p.retries) - 1; last >= 0 && retries[last].message == next.message {
		// The last adjustments did not help, so they only lose something, unless the new ones need them.
		without := slices.Clone(retries)
		without[last].found = nil
		if !wasRefused(without) {
			p.retries = without
			return true
		}
	}
	if wasRefused(retries) {
		return false
	}
	p.retries = retries
	return true
}

// find returns the adjustments that words ask for, and that change the request.
func (p *Plan) find(words *words, fallback bool, differs func(*Draft) bool) (found []finding) {
	refused := p.Draft()
	for i := range table {
		row := &table[i]
		if row.fallback != fallback || words.overflow && !row.onOverflow {
			continue
		}
		words.matched = nil
		for _, value := range row.recognise(words, refused) {
			adjustment := Adjustment{Name: row.name, Value: value}
			if p.settings.overrides(adjustment) {
				continue
			}
			if row.onOverflow || differs(p.draftAfter(p.retries, adjustment)) {
				found = append(found, finding{Adjustment: adjustment, lasting: row.isLasting(words)})
			}
		}
	}
	return found
}

// Learnt returns the new adjustments to remember, once an attempt has succeeded.
func (p *Plan) Learnt() (learnt []Adjustment) {
	for _, earlier := range p.retries {
		for _, found := range earlier.found {
			if found.lasting {
				learnt = with(learnt, found.Adjustment)
			}
		}
	}
	return learnt
}
