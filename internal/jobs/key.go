package jobs

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// callTimeout is the longest time for one call of a capability.
const callTimeout = time.Minute

// account stands for the fingerprint where a provider is one account.
const account = "account"

// key is one credential of one provider.
type key struct {
	entry       *catalog.Entry
	index       int
	fingerprint string
	// place is where the user wrote it. It is empty for an account, and where no key is needed.
	place string
}

func keysOf(entry *catalog.Entry) []key {
	if entry.Keys == nil {
		return []key{{entry: entry, fingerprint: account}}
	}
	return pooled(entry, entry.Keys.Keys())
}

func pooled(entry *catalog.Entry, some []keypool.Key) (keys []key) {
	places := entry.KeyPlaces()
	for _, one := range some {
		next := key{entry: entry, index: one.Index, fingerprint: one.Fingerprint}
		if one.Index < len(places) {
			next.place = places[one.Index]
		}
		keys = append(keys, next)
	}
	return keys
}

// sign says whose result it is.
func (k key) sign(result Result) Result {
	result.Key = k.fingerprint
	result.Place = k.place
	return result
}

// KeyName is how a key is named to a person. place may be empty.
func KeyName(fingerprint, place string) string {
	if place == "" {
		return fingerprint
	}
	return fingerprint + ", " + place
}

// each acts on at most limit keys at once, or on all if limit is zero.
func each(keys []key, limit int, act func(key) Result) []Result {
	results := make([]Result, len(keys))
	var group errgroup.Group
	if limit > 0 {
		group.SetLimit(limit)
	}
	for i, key := range keys {
		group.Go(func() error {
			results[i] = key.sign(act(key))
			return nil
		})
	}
	_ = group.Wait() // failures are in the results
	return results
}

// wait returns when the key's rate limit allows a call.
func (k key) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return &providers.Error{Code: "interrupted", Message: "the operation was interrupted", Hint: "try again", Err: err}
	}
	if k.entry.Keys == nil {
		return nil
	}
	return k.entry.Keys.Wait(ctx, k.index)
}

// ask calls a capability's method when the key's rate limit allows it.
func ask[T any](ctx context.Context, k key, method func(context.Context, int) (T, error)) (answer T, err error) {
	if err := k.wait(ctx); err != nil {
		return answer, err
	}
	return call(ctx, k, method)
}

func call[T any](ctx context.Context, k key, method func(context.Context, int) (T, error)) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil { // nothing above this goroutine would catch it
			err = fmt.Errorf("it panicked: %v", cause)
		}
	}()
	answer, err = method(ctx, k.index)
	if err != nil && ctx.Err() == context.DeadlineExceeded {
		err = &providers.Error{Kind: providers.KindTimeout, Code: "upstream_timeout", Message: k.entry.Description.Name + " did not answer in time", Err: err}
	}
	return answer, err
}

// validate tells judge what the upstream said, if it was asked.
func (k key) validate(ctx context.Context, judge func(*keypool.Pool, int, error)) Result {
	if err := k.wait(ctx); err != nil {
		return resultOf(err)
	}
	_, err := call(ctx, k, func(ctx context.Context, index int) (struct{}, error) {
		return struct{}{}, k.entry.Provider.(providers.Validator).Validate(ctx, index)
	})
	switch pool := k.entry.Keys; {
	case pool == nil:
	case err == nil && k.wasRefused() && k.entry.KeyTestCaveat(ctx) != "":
		pool.Readmit(k.index)
	default:
		judge(pool, k.index, err)
	}
	return resultOf(err)
}

func (k key) wasRefused() bool {
	return k.entry.Keys.Keys()[k.index].LastKind == providers.KindAuth
}

// quota never demotes a key: one that may generate is often barred from billing.
func (k key) quota(ctx context.Context) Result {
	quota, err := ask(ctx, k, k.entry.Provider.(providers.QuotaReporter).Quota)
	if err != nil {
		return resultOf(err)
	}
	if k.entry.Keys != nil {
		k.entry.Keys.SetQuota(k.index, quota)
	}
	return Result{Outcome: OK, Quota: &quota}
}

// probe prefers a known quota, since a key that has run out still validates.
func (k key) probe(ctx context.Context) Result {
	result := Result{Outcome: Skipped}
	if can(k.entry, providers.CanQuota) {
		result = k.quota(ctx)
		if quota := result.Quota; quota != nil && (quota.Unlimited || quota.Remaining != nil) {
			var spent error
			if isSpent(quota) {
				spent = quotaSpent("the key")
			}
			k.entry.Keys.Probed(k.index, spent)
			result = resultOf(spent)
			result.Quota = quota
			return result
		}
	}
	if can(k.entry, providers.CanValidate) {
		return k.validate(ctx, (*keypool.Pool).Probed)
	}
	return result
}

func (k key) tasks(ctx context.Context) Result {
	tasks, err := ask(ctx, k, k.entry.Provider.(providers.TaskRunner).Tasks)
	if err != nil {
		return resultOf(err)
	}
	return Result{Outcome: OK, Tasks: append([]providers.Task{}, tasks...)}
}

func (k key) taskStatus(ctx context.Context, taskID string) Result {
	status, err := ask(ctx, k, func(ctx context.Context, index int) (providers.TaskStatus, error) {
		return k.entry.Provider.(providers.TaskRunner).TaskStatus(ctx, index, taskID)
	})
	if err != nil {
		return resultOf(err)
	}
	return Result{Outcome: OK, Status: &status}
}
