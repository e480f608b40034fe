package jobs

import (
	"context"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// The jobs, by their names in the configuration.
const (
	quotaJob   = "quota"
	catalogJob = "catalog"
	probeJob   = "probe"
	checkInJob = "checkin"
	tasksJob   = "tasks"
)

// job is one scheduled activity of one declared provider.
type job struct {
	entry    *catalog.Entry
	name     string
	schedule config.Schedule
	// firstDelay is how long a job with an interval waits if it has never run.
	firstDelay time.Duration
}

func (j job) key() string { return j.entry.ID + "/" + j.name }

// jobsOf leaves out what is off or unsupported, and every provider that is not declared.
func jobsOf(set *catalog.Set) (jobs []job) {
	for _, entry := range set.Entries {
		if entry.Common == nil {
			continue
		}
		add := func(name string, schedule config.Schedule, firstDelay time.Duration, supported bool) {
			if supported && schedule != config.Off {
				jobs = append(jobs, job{entry, name, schedule, firstDelay})
			}
		}
		wanted := entry.Common.Jobs
		add(quotaJob, wanted.Quota, time.Minute, can(entry, providers.CanQuota))
		add(catalogJob, wanted.Catalog, 15*time.Second, true)
		add(probeJob, wanted.Probe, 2*time.Minute, can(entry, providers.CanQuota) || can(entry, providers.CanValidate))
		add(checkInJob, wanted.CheckIn, time.Minute, can(entry, providers.CanCheckIn))
		add(tasksJob, wanted.Tasks, wanted.Tasks.Interval()/4+90*time.Second, can(entry, providers.CanTasks))
	}
	return jobs
}

// perform runs a job once. It returns no results if there was nothing to do.
func (k *Keeper) perform(ctx context.Context, set *catalog.Set, j job) (results []Result) {
	entry := j.entry
	switch j.name {
	case quotaJob:
		results = each(keysOf(entry), 0, func(key key) Result { return key.quota(ctx) })
		noteQuota(ctx, entry, results)
	case probeJob:
		results = each(pooled(entry, entry.Keys.DueForProbe()), 0, func(key key) Result { return key.probe(ctx) })
		noteProbes(ctx, entry, results)
	case checkInJob:
		results = each(keysOf(entry), 0, func(key key) Result { return k.checkIn(ctx, key, false) })
		noteClaims(ctx, entry, results)
	case tasksJob:
		results = each(keysOf(entry), entry.Common.Jobs.TaskConcurrency, func(key key) Result { return k.claimAll(ctx, j, key) })
		noteClaims(ctx, entry, results)
	default:
		results = refreshIfUsed(ctx, set, entry)
	}
	return results
}

func refreshIfUsed(ctx context.Context, set *catalog.Set, entry *catalog.Entry) []Result {
	if !entry.TakeUsed() {
		return nil
	}
	listing := set.List(ctx, catalog.ListOptions{Provider: entry.ID, Refresh: true, Complete: true})
	if problem := listing.Providers[0].LastError; problem != nil { // its message may quote the upstream
		return []Result{resultOf(&providers.Error{
			Code: problem.Code, Message: "the model list could not be renewed", Hint: "for the cause, run: x-adapter models refresh",
		})}
	}
	return []Result{{Outcome: OK}}
}
