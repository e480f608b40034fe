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
func (p *Pool) try(ctx context.Context, keys []Key, attempt func(key int) (final bool, err error)) (err error) {
	tries := 0
	reportedRank := rankInvalid
	for _, key := range keys {
		if tries == maxTries {
			break
		}
		if tries > 0 && time.Now().Before(key.RetryAt) {
			continue // the upstream has asked us to leave this key alone
		}
		if tries > 0 && !blamesKey(providers.AsError(err).Kind) {
			select {
			case <-ctx.Done():
				return err
			case <-time.After(100*time.Millisecond + time.Duration(tries)*250*time.Millisecond):
			}
		}
		final, failure := attempt(key.Index)
		if failure == nil || final || ctx.Err() != nil {
			return failure
		}
		coded := providers.AsError(failure)
		if !blamesKey(coded.Kind) && coded.Kind != providers.KindServer && coded.Kind != providers.KindNetwork {
			return failure
		}
		// The error of the most trusted key says the most: the others were expected to fail.
		rank := key.rank(time.Now())
		reachedUpstream := coded.Code != CodeRateLimitWait
		if tries == 0 || (reachedUpstream && (key.State == OK || rank < reportedRank)) {
			err = failure
			reportedRank = rank
		}
		tries++
	}
	return err
}

// Stream is provider.Stream with the best key, and with the next one after a
// failure that comes before any content.
func (p *Pool) Stream(ctx context.Context, provider providers.Provider, req *providers.Request) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		began := time.Now()
		session, sessionKey := p.store.sessions.find(p.provider, req)
		err := p.try(ctx, p.orderForGeneration(sessionKey, began), func(key int) (final bool, err error) {
			if err := p.waitAtMost(ctx, key, p.policy.MaxWait); err != nil {
				return false, err
			}
			keyed := *req
			keyed.Key = key
			for event, err := range provider.Stream(ctx, &keyed) {
				if err != nil {
					p.blame(key, err, began)
					return final, err
				}
				if event.Kind == providers.Finish {
					p.change(key, (*Health).restore)
				}
				if !final && event.Kind != providers.Progress && event.Kind != providers.Dropped {
					final = true // content has gone out
					p.store.sessions.remember(session, p.fingerprints[key])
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
	began := time.Now()
	err = p.try(ctx, p.order(began), func(key int) (_ bool, err error) {
		query.Key = key
		catalog, err = provider.Models(ctx, query)
		if err != nil && providers.AsError(err).Kind == providers.KindAuth {
			p.blame(key, err, began)
		}
		return false, err
	})
	return catalog, err
}

func (p *Pool) blame(key int, err error, requestBegan time.Time) {
	failure := providers.AsError(err)
	if !blamesKey(failure.Kind) {
		return
	}
	p.change(key, func(h *Health) {
		h.fail(failure, time.Now().UTC())
		h.FailedAt = requestBegan.UTC()
	})
}
