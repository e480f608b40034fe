package jobs

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// keyPausesAt is how many claims in a row may fail before a key's tasks wait for the user.
	keyPausesAt = 3
	// claimsPerRun keeps an upstream that lists without end from filling the ledger.
	claimsPerRun = 50
)

// claimAll claims one key's tasks in order. Its result is the last failure, if there was one.
func (k *Keeper) claimAll(ctx context.Context, j job, key key) Result {
	paused := func() (paused bool) {
		k.withState(j, func(r *jobState) { paused = r.KeyFailures[key.fingerprint] >= keyPausesAt })
		return paused
	}
	if paused() {
		return Result{Outcome: Skipped}
	}
	result := key.tasks(ctx)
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
		case Failed:
			k.withState(j, func(r *jobState) { r.KeyFailures[key.fingerprint]++ })
			result = claimed
		case Skipped:
			continue
		}
		if paused() {
			k.log.Warn("a key's tasks are paused; run: x-adapter provider jobs --resume "+j.key(), "job", j.key(), "key", key.fingerprint)
			break
		}
		sent++
		if sent == claimsPerRun {
			break
		}
	}
	return result
}

// RunTasks claims, by hand, the tasks that the job would, whether or not that is on
// or paused. The report has a result for each key and task, with that task in Tasks.
func (k *Keeper) RunTasks(ctx context.Context, set *catalog.Set, provider string) (*Report, error) {
	report, err := k.Do(ctx, set, Request{Provider: provider, Capability: providers.CanTasks})
	if err != nil || !report.Supported {
		return report, err
	}
	entry, lists := set.Entry(report.Provider), report.Keys
	var kinds []string
	if entry.Common != nil {
		kinds = entry.Common.Jobs.TaskKinds
	}
	report.Keys = nil
	for i, key := range keysOf(entry) {
		list := lists[i]
		list.Tasks = slices.DeleteFunc(list.Tasks, func(task providers.Task) bool { return !wanted(task, kinds) })
		if len(list.Tasks) > 0 {
			report.Keys = append(report.Keys, k.claimEach(ctx, key, list.Tasks)...)
			continue
		}
		if list.Outcome == OK {
			list.Outcome, list.Message = Skipped, "no task to claim"
		}
		report.Keys = append(report.Keys, list)
	}
	return report, nil
}

// claimEach gives up where the job would: after too many claims, or too many failures in a row.
func (k *Keeper) claimEach(ctx context.Context, key key, tasks []providers.Task) (results []Result) {
	sent, failures := 0, 0
	for _, task := range tasks {
		result := k.claimTask(ctx, key, task)
		result.Key, result.Tasks = key.fingerprint, []providers.Task{task}
		results = append(results, result)
		switch result.Outcome {
		case OK:
			failures = 0
		case Failed:
			failures++
		case Skipped:
			continue
		}
		sent++
		if sent == claimsPerRun || failures == keyPausesAt || ctx.Err() != nil {
			break
		}
	}
	return results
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
	case <-time.After(max(delay, failure.RetryAfter)):
		return k.claimTask(ctx, key, task)
	}
}
