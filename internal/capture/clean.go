package capture

import (
	"fmt"
	"time"

	"github.com/xadapter/x-adapter/internal/redact"
)

// cleaned turns a Recording that has ended into its stored form. Each text passes through the remover here.
func (r *Recording) cleaned(outcome Outcome, secrets *redact.Set) *Exchange {
	for _, c := range r.calls {
		c.replyBody.unpack(c.replyHeader.Get("Content-Encoding"), &r.room)
	}
	remover := r.remover(secrets)

	e := &Exchange{
		Version: formatVersion, ID: r.id, Began: r.began.UTC().Truncate(time.Millisecond), DurationMS: r.ended.Sub(r.began).Milliseconds(),
		Outcome: outcome.cleaned(remover), Request: r.client.request(remover), Reply: r.client.reply(remover),
		Answer: r.answer.cleaned(remover), Notes: r.notes,
	}
	for _, c := range r.calls {
		e.Upstream = append(e.Upstream, Call{
			Model: remover.Remove(c.model), Key: keyOf(c.header), Continued: c.continued,
			StartMS: c.began.Sub(r.began).Milliseconds(), DurationMS: c.last.Sub(c.began).Milliseconds(),
			Request: c.request(remover), Reply: c.reply(remover), Error: remover.Remove(c.problem),
		})
	}
	if r.omittedCalls > 0 {
		e.Notes = append(e.Notes, fmt.Sprintf("%d calls before the last one were not captured.", r.omittedCalls))
	}
	return e
}

// remover knows the secrets of every part, since one part may repeat those of another.
func (r *Recording) remover(secrets *redact.Set) *redact.Remover {
	secrets.Add(r.secrets...)
	secrets.AddURL(r.client.url.String())
	addClientSecrets(secrets, r.client.header)
	for _, c := range r.calls {
		c.addSecrets(secrets)
		c.addFields(secrets)
	}
	r.client.addFields(secrets)
	return secrets.Remover()
}

func (m *message) addFields(secrets *redact.Set) {
	for _, body := range []*buffer{&m.replyBody, &m.body} {
		e := body.excerpt()
		secrets.AddFields(e.tail)
		secrets.AddFields(e.head)
	}
}

func (m *message) request(remover *redact.Remover) Request {
	return Request{
		Method: m.method, URL: remover.Remove(redact.URL(&m.url)),
		Headers: cleanedHeaders(m.header, remover), Body: m.body.cleaned(remover),
	}
}

func (m *message) reply(remover *redact.Remover) *Reply {
	if m.status == 0 && m.replyBody.size == 0 {
		return nil
	}
	return &Reply{Status: m.status, Headers: cleanedHeaders(m.replyHeader, remover), Body: m.replyBody.cleaned(remover)}
}

// maxOutcomeBytes bounds a text of the outcome, which may quote a name of any length from the request.
const maxOutcomeBytes = 16 << 10

func (o Outcome) cleaned(remover *redact.Remover) Outcome {
	texts := []*string{&o.Model, &o.ErrorCode, &o.Error, &o.Fallback}
	for i := range o.Dropped {
		texts = append(texts, &o.Dropped[i])
	}
	for _, text := range texts {
		cleaned := remover.Remove(*text)
		*text = cleaned[:min(len(cleaned), maxOutcomeBytes)]
	}
	return o
}
