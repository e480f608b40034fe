package jobs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// Agenda is the scheduled jobs, and the ledger of check-ins and tasks, oldest first.
type Agenda struct {
	Jobs   []JobStatus `json:"jobs"`
	Claims []Claim     `json:"claims"`
}

// JobStatus is one scheduled job.
type JobStatus struct {
	Key      string          `json:"key"`
	Provider string          `json:"provider"`
	Job      string          `json:"job"`
	Schedule config.Schedule `json:"schedule"`
	History  `json:",embed"`
	NextRun  time.Time `json:"nextRun"`

	// Paused is also true of a tasks job that is paused for some keys only.
	Paused       bool   `json:"paused"`
	PausedReason string `json:"pausedReason,omitzero"`
}

// Jobs calls no upstream.
func (k *Keeper) Jobs(set *catalog.Set) (statuses []JobStatus) {
	for _, j := range jobsOf(set) {
		keys := keysOf(j.entry)
		k.withState(j, func(r *jobState) {
			reason := r.pausedReason(keys, k.now())
			statuses = append(statuses, JobStatus{
				Key: j.key(), Provider: j.entry.ID, Job: j.name, Schedule: j.schedule,
				History: r.History, NextRun: r.due(j).UTC(), Paused: reason != "", PausedReason: reason,
			})
		})
	}
	return statuses
}

func (r *jobState) pausedReason(keys []key, now time.Time) string {
	var reasons []string
	if now.Before(r.PausedUntil) {
		reasons = append(reasons, fmt.Sprintf("%d runs in a row failed", pausesAt))
	}
	for _, key := range keys {
		if r.KeyFailures[key.fingerprint] >= keyPausesAt {
			reasons = append(reasons, fmt.Sprintf("%d claims in a row failed for the key %s", keyPausesAt, KeyName(key.fingerprint, key.place)))
		}
	}
	return strings.Join(reasons, "; ")
}

// Agenda first ends the pauses of the job whose key is resume, unless that is empty.
func (k *Keeper) Agenda(set *catalog.Set, resume string) (*Agenda, error) {
	if resume != "" {
		if err := k.resume(jobsOf(set), resume); err != nil {
			return nil, err
		}
	}
	return &Agenda{Jobs: k.Jobs(set), Claims: k.ledger.read()}, nil
}

// ClaimsToday returns the check-ins and tasks of this UTC day, oldest first.
func (k *Keeper) ClaimsToday() []Claim {
	now := k.now()
	return slices.DeleteFunc(k.ledger.read(), func(claim Claim) bool { return !claim.sentOnDayOf(now) })
}

func (k *Keeper) resume(jobs []job, key string) error {
	i := slices.IndexFunc(jobs, func(j job) bool { return strings.EqualFold(j.key(), key) })
	if i < 0 {
		return &providers.Error{Code: "job_not_found", Message: fmt.Sprintf("there is no job %q", key), Hint: "for the list, run: x-adapter provider jobs"}
	}
	if k.file.ReadOnly {
		return &providers.Error{
			Code: "daemon_not_responding", Message: "the gateway holds the jobs, but has no control socket",
			Hint: "run: x-adapter stop, then x-adapter start",
		}
	}
	k.withState(jobs[i], func(r *jobState) {
		r.Streak = 0
		r.PausedUntil = time.Time{}
		r.KeyFailures = nil
	})
	k.Wake()
	if err := k.save(); err != nil {
		return &providers.Error{
			Code: "jobs_not_saved", Message: fmt.Sprintf("cannot write %s (%v)", k.file.Path, err), Err: err,
			Hint: "check that the directory is yours and that the disk has room",
		}
	}
	return nil
}
