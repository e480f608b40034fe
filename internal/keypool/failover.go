package keypool

import (
	"context"
	"iter"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const maxTries = 3

// try runs attempt with one key after another, until it succeeds, fails in a way
// that no other key would fix, or says that it must not be repeated.
func (p *Pool) try(ctx context.Context, attempt func(key int) (final bool, err error)) (err error) {
	keys := p.order(time.Now())
	for n, key := range keys[:min(len(keys), maxTries)] {
		if n > 0 && time.Now().Before(key.RetryAt) {
			break // the upstream has asked us to leave this key alone
		}
		if n > 0 && !blamesKey(providers.AsError(err).Kind) {
			select {
			case <-ctx.Done():
				return err
			case <-time.After(min(100*time.Millisecond+time.Duration(n)*250*time.Millisecond, time.Second)):
			}
		}
		final, failure := attempt(key.Index)
		if failure == nil || final || ctx.Err() != nil {
			return failure
		}
		kind := providers.AsError(failure).Kind
		if !blamesKey(kind) && kind != providers.KindServer && kind != providers.KindNetwork {
			return failure
		}
		if n == 0 || key.State == OK { // keep the earlier error if this key is demoted: it was expected to fail
			err = failure
		}
	}
	return err
}

// Stream is provider.Stream with the best key, and with the next one after a
// failure that comes before any content.
func (p *Pool) Stream(ctx context.Context, provider providers.Provider, req *providers.Request) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		err := p.try(ctx, func(key int) (final bool, err error) {
			if err := p.Wait(ctx, key); err != nil {
				return true, err
			}
			keyed := *req
			keyed.Key = key
			for event, err := range provider.Stream(ctx, &keyed) {
				if err != nil {
					p.blame(key, err)
					return final, err
				}
				if event.Kind == providers.Finish {
					p.change(key, (*Health).restore)
				}
				if event.Kind != providers.Progress && event.Kind != providers.Dropped {
					final = true // content has gone out
				}
				if !yield(event, nil) {
					break
				}
			}
			return true, nil
		})
		if err != nil {
			yield(providers.Event{}, err)
		}
	}
}

// Models is provider.Models with the first key that can list them. A list proves
// little of a key: it is often public, or closed to a key that can generate.
func (p *Pool) Models(ctx context.Context, provider providers.Provider, query providers.CatalogQuery) (catalog providers.Catalog, err error) {
	err = p.try(ctx, func(key int) (_ bool, err error) {
		query.Key = key
		catalog, err = provider.Models(ctx, query)
		if err != nil && providers.AsError(err).Kind == providers.KindAuth {
			p.blame(key, err)
		}
		return false, err
	})
	return catalog, err
}

func (p *Pool) blame(key int, err error) {
	if failure := providers.AsError(err); blamesKey(failure.Kind) {
		p.change(key, func(h *Health) { h.fail(failure, time.Now().UTC()) })
	}
}
