package providertest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

func checkErrors(s *suite) error {
	var refusals map[providers.ErrorKind][]http.HandlerFunc
	errs := []error{s.try("when every path fails", func(tr *trial) error {
		refusals = tr.Refusals
		tr.upstream.answerAll(tr.Echo("out of order"))
		for _, got := range tr.useAllButStream() {
			if got.err == nil {
				continue
			}
			if err := checkFailure(got.err); err != nil {
				return fmt.Errorf("%s: %w", got.method, err)
			}
		}
		return nil
	})}
	for _, kind := range slices.Sorted(maps.Keys(refusals)) {
		for i := range refusals[kind] {
			errs = append(errs, s.tryTurn(fmt.Sprintf("with Refusals[%s][%d]", kind, i), func(tr *trial, req *providers.Request) error {
				tr.upstream.answerTurns(tr.Refusals[kind][i])
				got, err := tr.fail(req)
				if err == nil && providers.AsError(got.err).Kind != kind {
					return fmt.Errorf("the kind is %s: %w", providers.AsError(got.err).Kind, got.err)
				}
				return err
			}))
		}
	}
	return errors.Join(errs...)
}

func (tr *trial) useAllButStream() []answer {
	answers := []answer{{"Describe", tr.Provider.Describe(), nil}}
	for _, realm := range tr.realms() {
		catalog, err := tr.Provider.Models(tr.ctx, providers.CatalogQuery{Realm: realm, Refresh: true})
		answers = append(answers, answer{"Models", catalog, err})
	}
	return append(answers, tr.useCapabilities(0)...)
}

// upstreamWords stands for whatever an upstream writes, which may quote the prompt.
const upstreamWords = "Marrowgate cannot accept"

func checkSecrets(s *suite) error {
	noLeak := func(when string, prepare func(*trial)) error {
		return s.tryTurn(when, func(tr *trial, req *providers.Request) error {
			prepare(tr)
			got, err := tr.play(req)
			if err != nil {
				return err
			}
			// A secret may be split over the pieces of a text.
			var joined strings.Builder
			for _, event := range got.events {
				joined.WriteString(event.Text)
			}
			answers := append(tr.useAllButStream(), answer{"Stream", got.events, got.err}, answer{"Stream", joined.String(), nil})
			return errors.Join(tr.close(), tr.checkNoLeak(answers)) // closed first, so that the log is whole
		})
	}
	return errors.Join(
		noLeak("with a working upstream", func(*trial) {}),
		noLeak("when the upstream echoes a turn", func(tr *trial) { tr.upstream.answerTurns(tr.echo) }),
		noLeak("when the upstream echoes every request", func(tr *trial) { tr.upstream.answerAll(tr.echo) }),
		// The errors of net/http quote the URL.
		noLeak("when every connection breaks", func(tr *trial) { tr.upstream.answerAll(severed(silence)) }),
	)
}

func (tr *trial) secrets() []string {
	if tr.Secrets == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(tr.Secrets()), func(secret string) bool { return secret == "" })
}

// echo fails a request with the secrets in it, or with all of them if they travel encoded.
func (tr *trial) echo(w http.ResponseWriter, r *http.Request) {
	request, _ := httputil.DumpRequest(r, true) // the body is in memory
	echoed := slices.DeleteFunc(tr.secrets(), func(secret string) bool { return !strings.Contains(string(request), secret) })
	if len(echoed) == 0 {
		echoed = tr.secrets()
	}
	tr.Echo(upstreamWords+" "+strings.Join(echoed, " with "))(w, r)
}

func (tr *trial) checkNoLeak(answers []answer) error {
	private := []string{upstreamWords, prompt}
	errs := []error{holdsNone("the log", tr.log.String(), append(private, tr.secrets()...))}
	for _, got := range answers {
		errs = append(errs, holdsNone("the result of "+got.method, snapshot(got.value), tr.secrets()))
		if got.err != nil {
			e := providers.AsError(got.err)
			shown := strings.Join([]string{got.err.Error(), e.Explain(), e.Code, e.UpstreamCode, e.Param}, " ")
			errs = append(errs,
				holdsNone("the error of "+got.method, shown, tr.secrets()),
				holdsNone("the Message or Hint of "+got.method+", which is logged,", e.Error(), private))
		}
	}
	return errors.Join(errs...)
}

func holdsNone(place, content string, forbidden []string) error {
	for _, words := range forbidden {
		if strings.Contains(content, words) {
			return fmt.Errorf("%s holds %q", place, words)
		}
	}
	return nil
}
