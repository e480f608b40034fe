package jobs

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const (
	// keyPausesAt is how many claims in a row may fail before a key's tasks wait for the user.
	keyPausesAt = 3
	// claimsPerRun keeps an upstream that lists without end from filling the ledger.
	claimsPerRun = 50
)

// claimAll claims one key's tasks in order. Its result is the last failure, if there was one,
// with the last reward.
func (k *Keeper) claimAll(ctx context.Context, j job, key key) Result {
	paused := func() (paused bool) {
		k.withState(j, func(r *jobState) { paused = r.KeyFailures[key.fingerprint] >= keyPausesAt })
		return paused
	}
	if paused() {
		return Result{Outcome: Skipped}
	}
	result := key.tasks(ctx)
	var reward *providers.Reward
	sent := 0
	for _, task := range result.Tasks {
		if !wanted(task, key.entry.Common.Jobs.TaskKinds) {
			continue
		}
		claimed := k.claimOrRetry(ctx, key, task)
		if ctx.Err() != nil {
			return claimed
		}
		switch claimed.Outcome {
		case OK:
			k.withState(j, func(r *jobState) { delete(r.KeyFailures, key.fingerprint) })
			reward = claimed.Reward
		case Failed:
			if !declined(claimed.failure) {
				k.withState(j, func(r *jobState) { r.KeyFailures[key.fingerprint]++ })
			}
			result = claimed
		case Skipped:
			continue
		}
		if paused() {
			k.log.Warn("a key's tasks are paused; run: x-adapter provider jobs --resume "+j.key(), "job", j.key(), "key", key.fingerprint)
			break
		}
		sent++
		if sent == claimsPerRun || !claimed.retryAt.IsZero() {
			break
		}
	}
	result.Reward = reward
	return result
}

// wanted is false for a task without an ID, which the ledger would take for the check-in.
func wanted(task providers.Task, kinds []string) bool {
	return task.ID != "" && (len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, task.Kind) }))
}

func (k *Keeper) claimOrRetry(ctx context.Context, key key, task providers.Task) Result {
	result := k.claimTask(ctx, key, task)
	failure, delay := result.failure, key.entry.Common.Jobs.TaskRetryDelay
	// A long Retry-After is left to a later run, so that the other keys do not wait for it.
	if failure == nil || delay == 0 || !refused(failure) || failure.Kind == providers.KindBadRequest || failure.RetryAfter > max(delay, retryDelay) {
		return result
	}
	select {
	case <-ctx.Done():
		return result
	case <-time.After(max(delay, failure.RetryAfter, result.retryAt.Sub(k.now()))):
		return k.claimTask(ctx, key, task)
	}
}
