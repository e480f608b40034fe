package providertest

import (
	"bufio"
	"context"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

const key = "FAKE-correct-key"

type stream = iter.Seq2[providers.Event, error]

// correct keeps every rule. Its upstream sends lines of text, and then a full stop.
type correct struct {
	env providers.Env
	url string
}

func (correct) Describe() providers.Description {
	return providers.Description{
		Name: "Correct", DocURL: "https://example.com/docs", CredentialHint: "it is built in",
		Realms: []string{"east"}, Off: providers.OffBut("it has no rewards", providers.CanValidate, providers.CanQuota),
	}
}

func (p correct) Models(ctx context.Context, _ providers.CatalogQuery) (providers.Catalog, error) {
	return providers.Catalog{Models: []providers.Model{{ID: "east-one"}}}, p.Validate(ctx, 0)
}

func (p correct) Validate(ctx context.Context, _ int) error {
	body, err := p.get(ctx, "/me")
	if err != nil {
		return err
	}
	return body.Close()
}

func (correct) Quota(context.Context, int) (providers.Quota, error) {
	return providers.Quota{Unlimited: true}, nil
}

func (correct) Close() error { return nil }

func (p correct) Stream(ctx context.Context, _ *providers.Request) stream {
	return func(yield func(providers.Event, error) bool) {
		body, err := p.get(ctx, "/turn")
		if err != nil {
			yield(providers.Event{}, err)
			return
		}
		defer body.Close()
		for lines := bufio.NewScanner(body); lines.Scan(); {
			if lines.Text() == "." {
				yield(finish(), nil)
				return
			}
			if !yield(providers.Event{Kind: providers.Text, Text: lines.Text()}, nil) {
				return
			}
		}
		yield(providers.Event{}, failure(providers.KindNetwork, ""))
	}
}

func (p correct) get(ctx context.Context, path string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url+path+"?key="+key, nil)
	if err != nil {
		return nil, err
	}
	resp, err := p.env.HTTP.Do(req)
	if err != nil {
		unreachable := failure(providers.KindNetwork, "")
		unreachable.Err = err
		return nil, unreachable
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	said, _ := io.ReadAll(resp.Body)
	return nil, failure(providers.KindAuth, strings.ReplaceAll(string(said), key, "[key]"))
}

func finish() providers.Event { return providers.Event{Kind: providers.Finish, Reason: providers.Stop} }

func failure(kind providers.ErrorKind, detail string) *providers.Error {
	return &providers.Error{Kind: kind, Code: "failed", Message: "the request failed", Detail: detail}
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// opener opens what change makes of a correct provider.
func opener(change func(correct) providers.Provider) func(*testing.T, providers.Env, string) Subject {
	return func(_ *testing.T, env providers.Env, url string) Subject {
		return Subject{
			Provider: change(correct{env, url}),
			Upstream: reply(200, "It is\nraining\n.\n"),
			TurnPath: "/turn",
			Begin:    reply(200, "It is\n"),
			Refusals: map[providers.ErrorKind][]http.HandlerFunc{providers.KindAuth: {reply(401, "no such key")}},
			Echo:     func(message string) http.HandlerFunc { return reply(401, message) },
			Secrets:  func() []string { return []string{key} },
		}
	}
}

func TestASoundProviderPasses(t *testing.T) {
	Run(t, opener(func(p correct) providers.Provider { return p }))
}
