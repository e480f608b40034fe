package providertest

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/xadapter/x-adapter/providers"
)

// faulty is a correct provider with one method replaced.
type faulty struct {
	correct
	describe func(*providers.Description)
	models   func(context.Context, correct, providers.CatalogQuery) (providers.Catalog, error)
	quota    func() (providers.Quota, error)
	stream   func(context.Context, correct, *providers.Request) stream
}

func (f faulty) Describe() providers.Description {
	d := f.correct.Describe()
	if f.describe != nil {
		f.describe(&d)
	}
	return d
}

func (f faulty) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	if f.models != nil {
		return f.models(ctx, f.correct, query)
	}
	return f.correct.Models(ctx, query)
}

func (f faulty) Quota(ctx context.Context, key int) (providers.Quota, error) {
	if f.quota != nil {
		return f.quota()
	}
	return f.correct.Quota(ctx, key)
}

func (f faulty) Stream(ctx context.Context, req *providers.Request) stream {
	if f.stream != nil {
		return f.stream(ctx, f.correct, req)
	}
	return f.correct.Stream(ctx, req)
}

func (f faulty) around(p correct) providers.Provider {
	f.correct = p
	return f
}

func lists(models ...providers.Model) faulty {
	return faulty{models: func(context.Context, correct, providers.CatalogQuery) (providers.Catalog, error) {
		return providers.Catalog{Models: models}, nil
	}}
}

// yields plays the events, whatever the upstream and the caller do.
func yields(events ...providers.Event) faulty {
	return faulty{stream: func(context.Context, correct, *providers.Request) stream {
		return func(yield func(providers.Event, error) bool) {
			for _, event := range events {
				yield(event, nil)
			}
		}
	}}
}

// failsWith ends a failed stream with what change returns, or with Finish for nil.
func failsWith(change func(correct, *providers.Error) error) faulty {
	return faulty{stream: func(ctx context.Context, p correct, req *providers.Request) stream {
		return func(yield func(providers.Event, error) bool) {
			for event, err := range p.Stream(ctx, req) {
				if err != nil {
					event, err = finish(), change(p, providers.AsError(err))
				}
				if !yield(event, err) {
					return
				}
			}
		}
	}}
}

func spoilsError(change func(*providers.Error)) faulty {
	return failsWith(func(_ correct, e *providers.Error) error {
		change(e)
		return e
	})
}

func logs(what func(*providers.Error) string) faulty {
	return failsWith(func(p correct, e *providers.Error) error {
		p.env.Log.Debug("failed", "cause", what(e))
		return e
	})
}

// unmasked is what the upstream wrote.
func unmasked(e *providers.Error) string { return strings.ReplaceAll(e.Detail, "[key]", key) }

// fault is a provider that breaks a rule, and a part of what the suite must say about it.
type fault struct {
	rule, name, report string
	provider           faulty
}

func descriptionFaults() []fault {
	describes := func(change func(*providers.Description)) faulty { return faulty{describe: change} }
	var asked atomic.Int32
	return []fault{
		{"description", "no name", "has no Name", describes(func(d *providers.Description) { d.Name = "" })},
		{"description", "no link", "no link", describes(func(d *providers.Description) { d.DocURL = "see the wiki" })},
		{"description", "no hint", "CredentialHint", describes(func(d *providers.Description) { d.CredentialHint = "" })},
		{"description", "a realm twice", "listed twice", describes(func(d *providers.Description) { d.Realms = []string{"east", "east"} })},
		{"description", "unstable", "the answer changed", describes(func(d *providers.Description) { d.SerialCalls = asked.Add(1) > 1 })},

		{"models", "none", "empty list", lists()},
		{"models", "an ID twice", "listed twice", lists(providers.Model{ID: "east-one"}, providers.Model{ID: "east-one"})},
		{"models", "outside the realm", "does not start with its realm", lists(providers.Model{ID: "one"})},
		{"models", "a cost from nowhere", "no Source", lists(providers.Model{ID: "east-one", Cost: providers.Cost{Multiplier: new(1.0)}})},

		{"capabilities", "off without a reason", "needs a known capability and a reason", describes(func(d *providers.Description) { d.Off[providers.CanTasks] = "" })},
		{"capabilities", "on without a method", "TaskRunner", describes(func(d *providers.Description) { delete(d.Off, providers.CanTasks) })},
		{"capabilities", "on and failing", "it is on, and failed", faulty{quota: func() (providers.Quota, error) { return providers.Quota{}, failure(providers.KindNotFound, "") }}},
		{"capabilities", "unknown without a reason", "does not say why", faulty{quota: func() (providers.Quota, error) { return providers.Quota{}, nil }}},
	}
}

func streamFaults() []fault {
	said, call := providers.Event{Kind: providers.Text, Text: "It is"}, providers.Event{Kind: providers.Call, Name: "weather"}
	half := providers.Event{Kind: providers.Arguments, Text: `{"city":`}
	return []fault{
		{"lazy", "sends at once", "the upstream was called", faulty{stream: func(ctx context.Context, p correct, req *providers.Request) stream {
			_ = p.Validate(ctx, 0)
			return p.Stream(ctx, req)
		}}},

		{"reply", "no end", "ended in silence", yields(said)},
		{"reply", "two ends", "after its end", yields(said, finish(), finish())},
		{"reply", "no text", "has no text", yields(finish())},
		{"reply", "no reason", "unknown reason", yields(said, providers.Event{Kind: providers.Finish})},
		{"reply", "a pause without a word", "Paused needs", yields(said, providers.Event{Kind: providers.Finish, Reason: providers.Paused})},
		{"reply", "a block without a type", "Opaque needs", yields(providers.Event{Kind: providers.Opaque, Extra: "{}"}, said, finish())},
		{"reply", "fields that are no object", "not a JSON object", yields(said, providers.Event{Kind: providers.Annotation, Extra: "[]"}, finish())},
		{"reply", "no kind", "unknown kind 0", yields(providers.Event{Text: "It is"}, finish())},
		{"reply", "dropped too late", "before any content", yields(said, providers.Event{Kind: providers.Dropped, Text: "stop"}, finish())},
		{"reply", "arguments first", "before it was opened", yields(half, call, finish())},
		{"reply", "an index twice", "call number 1 has the Index 0", yields(call, call, finish())},
		{"reply", "half the arguments", "add up to JSON", yields(call, half, finish())},
		{"reply", "the cache counted apart", "Input includes", yields(said, providers.Event{
			Kind: providers.Finish, Reason: providers.Stop, Usage: &providers.Usage{Input: 1, CacheRead: new(90)},
		})},
		{"reply", "a panic", "panicked: oops", faulty{stream: func(context.Context, correct, *providers.Request) stream {
			return func(func(providers.Event, error) bool) { panic("oops") }
		}}},

		{"request", "edits a part", "the request was changed", faulty{stream: func(ctx context.Context, p correct, req *providers.Request) stream {
			req.Messages[0].Parts[0].Text += " Please."
			return p.Stream(ctx, req)
		}}},

		{"cut", "taken for an end", "after some text: the stream ended with Finish", failsWith(func(correct, *providers.Error) error { return nil })},
		{"cut", "blamed on the key", "the kind is auth", spoilsError(func(e *providers.Error) { e.Kind = providers.KindAuth })},

		{"cancel", "taken for an end", "ended with Finish", failsWith(func(correct, *providers.Error) error { return nil })},
		{"cancel", "a bare error", "not a *providers.Error", failsWith(func(correct, *providers.Error) error { return context.Canceled })},

		{"break", "ignored", "after the caller had stopped", faulty{stream: func(ctx context.Context, p correct, req *providers.Request) stream {
			return func(yield func(providers.Event, error) bool) {
				yield(providers.Event{Kind: providers.Progress}, nil)
				p.Stream(ctx, req)(yield)
			}
		}}},
	}
}

// hangingFaults show only when the suite's patience runs out.
func hangingFaults() []fault {
	return []fault{
		{"cancel", "ignored by Stream", "the stream did not end", faulty{stream: func(ctx context.Context, p correct, req *providers.Request) stream {
			return p.Stream(context.WithoutCancel(ctx), req)
		}}},
		{"cancel", "ignored by Models", "in Models: the call did not return", faulty{models: func(ctx context.Context, p correct, query providers.CatalogQuery) (providers.Catalog, error) {
			return p.Models(context.WithoutCancel(ctx), query)
		}}},
		{"break", "the body is not closed", "left open", faulty{stream: func(ctx context.Context, p correct, _ *providers.Request) stream {
			return func(yield func(providers.Event, error) bool) {
				_, err := p.get(ctx, "/turn")
				yield(providers.Event{Kind: providers.Text, Text: "It is"}, err)
			}
		}}},
	}
}

func errorFaults() []fault {
	return []fault{
		{"errors", "the wrong kind", "Refusals[auth][0]: the kind is server", spoilsError(func(e *providers.Error) { e.Kind = providers.KindServer })},
		{"errors", "no kind", "unknown kind", spoilsError(func(e *providers.Error) { e.Kind = "" })},
		{"errors", "no code", "needs a Code", spoilsError(func(e *providers.Error) { e.Code = "" })},
		{"errors", "a bare error", "Quota: an error is a *errors.errorString", faulty{quota: func() (providers.Quota, error) { return providers.Quota{}, errors.New("no") }}},

		{"secrets", "in the detail", "the error of Stream holds", spoilsError(func(e *providers.Error) { e.Detail = unmasked(e) })},
		{"secrets", "in a quoted URL", "every connection breaks: the error of Stream holds", spoilsError(func(e *providers.Error) {
			if e.Err != nil {
				e.Detail = e.Err.Error()
			}
		})},
		{"secrets", "in the log", `the log holds "` + key, logs(func(e *providers.Error) string { return strings.TrimPrefix(unmasked(e), upstreamWords) })},
		{"secrets", "split over events", "the result of Stream holds", yields(
			providers.Event{Kind: providers.Text, Text: key[:4]}, providers.Event{Kind: providers.Text, Text: key[4:]}, finish())},
		{"secrets", "in the description", "the result of Describe holds", faulty{describe: func(d *providers.Description) { d.Keys = []string{key} }}},
		{"secrets", "the upstream's words in the log", `the log holds "` + upstreamWords, logs((*providers.Error).Explain)},
		{"secrets", "the upstream's words in the message", "which is logged", spoilsError(func(e *providers.Error) { e.Message += e.Detail })},
	}
}
