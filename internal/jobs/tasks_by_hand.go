package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

// RunTasks claims, by hand, the tasks that the job would, whether or not that is on
// or paused. The report has a result for each key and task, with that task in Tasks.
// In the gateway, the run goes on when ctx ends.
func (k *Keeper) RunTasks(ctx context.Context, set *catalog.Set, provider string) (*Report, error) {
	provider = strings.ToLower(provider)
	if !k.beginClaiming(provider) {
		busy := Result{Outcome: Skipped, Message: "the tasks are already being claimed"}
		return &Report{Provider: provider, Supported: true, Keys: []Result{busy}}, nil
	}
	defer k.endClaiming(provider)
	ctx, cancel := k.outlast(ctx)
	defer cancel()

	report, err := k.Do(ctx, set, Request{Provider: provider, Capability: providers.CanTasks})
	if err != nil || !report.Supported {
		return report, err
	}
	entry := set.Entry(provider)
	var kinds []string
	if entry.Common != nil {
		kinds = entry.Common.Jobs.TaskKinds
	}
	lists := report.Keys
	report.Keys = nil
	untried := 0
	for i, key := range keysOf(entry) {
		list := lists[i]
		list.Tasks = slices.DeleteFunc(list.Tasks, func(task providers.Task) bool { return !wanted(task, kinds) })
		if len(list.Tasks) > 0 {
			results, left := k.claimEach(ctx, key, list.Tasks)
			report.Keys = append(report.Keys, results...)
			untried += left
			continue
		}
		if list.Outcome == OK {
			list.Outcome = Skipped
			list.Message = "no task to claim"
		}
		report.Keys = append(report.Keys, list)
	}
	if untried > 0 {
		report.Message = fmt.Sprint("tasks that were not tried: ", untried)
	}
	if slices.ContainsFunc(report.Keys, succeeded) {
		entry.NoteClaimAccepted()
	}
	return report, nil
}

// RunningTasks reports whether RunTasks is under way for a provider.
func (k *Keeper) RunningTasks(provider string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.claiming[provider]
}

// beginClaiming is false if a run is under way already.
func (k *Keeper) beginClaiming(provider string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.claiming[provider] {
		return false
	}
	k.claiming[provider] = true
	return true
}

func (k *Keeper) endClaiming(provider string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.claiming, provider)
}

// claimEach returns a result for every task, also for those that it had to leave.
func (k *Keeper) claimEach(ctx context.Context, key key, tasks []providers.Task) (results []Result, untried int) {
	var run taskRun
	for _, task := range tasks {
		var result Result
		if run.stoppedBy == "" {
			result = k.claimTask(ctx, key, task)
			run.note(ctx, result)
		} else {
			result = Result{Outcome: Skipped, Message: "not tried, because " + run.stoppedBy}
		}
		if result.Outcome == Skipped && run.stoppedBy != "" {
			untried++
		}
		result.Tasks = []providers.Task{task}
		results = append(results, key.sign(result))
	}
	return results, untried
}

// taskRun decides when one key's run by hand must stop. A task that is refused does not stop it.
type taskRun struct {
	sent         int
	faultsInARow int
	// stoppedBy completes "not tried, because …". It is empty while the run goes on.
	stoppedBy string
}

func (r *taskRun) note(ctx context.Context, result Result) {
	if result.Outcome != Skipped {
		r.sent++
	}
	failure := result.failure
	if failure != nil && isFault(failure) {
		r.faultsInARow++
	} else if result.Outcome != Skipped {
		r.faultsInARow = 0
	}
	switch {
	case ctx.Err() != nil:
		r.stoppedBy = "the run was interrupted; run the tasks again"
	case !result.retryAt.IsZero():
		r.stoppedBy = "the upstream's limit was reached; try again after " + clockText(result.retryAt)
	case failure != nil && failure.Kind == providers.KindAuth:
		r.stoppedBy = "the upstream refused the key"
	case r.faultsInARow == keyPausesAt:
		r.stoppedBy = fmt.Sprintf("%d claims in a row met a fault; try again later", keyPausesAt)
	case r.sent == claimsPerRun:
		r.stoppedBy = fmt.Sprintf("one run sends at most %d claims; run the tasks again", claimsPerRun)
	}
}

// isFault is true of a failure that is not the upstream's answer about one task.
func isFault(failure *providers.Error) bool {
	return !declined(failure) && failure.Kind != providers.KindForbidden && failure.Kind != providers.KindNotFound
}
