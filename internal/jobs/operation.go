package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// Request is an operation by hand, on every key of one provider.
type Request struct {
	Provider   string               `json:"provider,omitzero"`
	Capability providers.Capability `json:"capability,omitzero"`
	// Force sends a check-in though one has been sent today.
	Force bool `json:"force,omitzero"`
	// Claim or Status names a task. With neither, the tasks are listed.
	Claim  string `json:"claim,omitzero"`
	Status string `json:"status,omitzero"`
}

// Report is the answer to a Request.
type Report struct {
	Provider  string `json:"provider"`
	Supported bool   `json:"supported"`
	// Message is "unsupported, because …", why a key test proves nothing, which tasks were left, or empty.
	Message string   `json:"message,omitzero"`
	Keys    []Result `json:"keys"`
}

// Outcome is how an operation ended for one key.
type Outcome string

// The outcomes, of which only Failed is an error.
const (
	OK          Outcome = "ok"
	Failed      Outcome = "failed"
	Unsupported Outcome = "unsupported"
	Skipped     Outcome = "skipped"
)

// Result is one key's part of a Report. It may hold an upstream's words, so it is not logged.
type Result struct {
	Key string `json:"key"`
	// Place is where the user wrote the key, such as "entry 2 of api_keys".
	Place   string  `json:"place,omitzero"`
	Outcome Outcome `json:"outcome"`
	// Message says why the outcome is Unsupported or Skipped.
	Message string           `json:"message,omitzero"`
	Error   *catalog.Problem `json:"error,omitzero"`

	Quota  *providers.Quota      `json:"quota,omitzero"`
	Reward *providers.Reward     `json:"reward,omitzero"`
	Tasks  []providers.Task      `json:"tasks,omitzero"`
	Status *providers.TaskStatus `json:"status,omitzero"`

	failure *providers.Error // set with Error
	// retryAt is set if the upstream has limited this claim, or an earlier one whose wait is still on.
	retryAt time.Time
}

func resultOf(err error) Result {
	if err == nil {
		return Result{Outcome: OK}
	}
	failure := *providers.AsError(err)
	if failure.Kind == providers.KindUnsupported {
		return Result{Outcome: Unsupported, Message: unsupported(failure.Explain())}
	}
	failure.Hint = cmp.Or(failure.Hint, remedy(failure.Kind))
	return Result{Outcome: Failed, Error: &catalog.Problem{Code: failure.Code, Message: failure.Explain()}, failure: &failure}
}

// unsupported takes a reason with or without its lead, since a provider's error may have either.
func unsupported(reason string) string {
	const lead = "unsupported, because "
	return lead + strings.TrimPrefix(reason, lead)
}

// remedy is for a failure that came without one.
func remedy(kind providers.ErrorKind) string {
	switch kind {
	case providers.KindAuth, providers.KindForbidden:
		return "check the key, and what it is allowed to do"
	case providers.KindQuota:
		return "add credit, or wait for the quota to renew"
	case providers.KindNotFound, providers.KindBadRequest:
		return "check the provider's paths in the configuration"
	default:
		return "try again later"
	}
}

// Err returns the failure of the first key that failed, or nil.
func (r *Report) Err() error {
	for _, result := range r.Keys {
		if problem := result.Error; problem != nil {
			return &providers.Error{Code: problem.Code, Message: fmt.Sprintf("%s (%s): %s", r.Provider, KeyName(result.Key, result.Place), problem.Message)}
		}
	}
	return nil
}

// Do carries out a request. A key's failure is in the report, and is not an error.
func (k *Keeper) Do(ctx context.Context, set *catalog.Set, req Request) (*Report, error) {
	entry := set.Entry(strings.ToLower(req.Provider))
	if entry == nil {
		return nil, &providers.Error{
			Code: "provider_not_found", Message: fmt.Sprintf("there is no provider %q", req.Provider),
			Hint: "the providers are " + strings.Join(set.Config.ProviderIDs(), ", "),
		}
	}
	if !slices.Contains(providers.Capabilities(), req.Capability) {
		return nil, &providers.Error{Code: "unknown_command", Message: "there is no such operation"}
	}
	if !can(entry, req.Capability) {
		return &Report{Provider: entry.ID, Message: unsupported(entry.Description.Off[req.Capability])}, nil
	}
	if req.Capability == providers.CanCheckIn {
		var cancel context.CancelFunc
		ctx, cancel = k.outlast(ctx)
		defer cancel()
	}
	results := each(keysOf(entry), 0, func(key key) Result {
		switch {
		case req.Capability == providers.CanValidate:
			return key.validate(ctx, (*keypool.Pool).Tested)
		case req.Capability == providers.CanQuota:
			return key.quota(ctx)
		case req.Capability == providers.CanCheckIn:
			return k.checkIn(ctx, key, req.Force)
		case req.Claim != "":
			return k.claimByID(ctx, key, req.Claim)
		case req.Status != "":
			return key.taskStatus(ctx, req.Status)
		default:
			return key.tasks(ctx)
		}
	})
	if !slices.ContainsFunc(results, func(r Result) bool { return r.Message != notOffered }) {
		return nil, &providers.Error{
			Code: "task_not_found", Message: fmt.Sprintf("%s offers no task %q", entry.ID, req.Claim),
			Hint: "for the list, run: x-adapter provider tasks " + entry.ID,
		}
	}
	report := &Report{Provider: entry.ID, Supported: true, Keys: results}
	switch req.Capability {
	case providers.CanValidate:
		report.Message = noteTest(ctx, entry, results)
	case providers.CanQuota:
		noteQuota(ctx, entry, results)
	default:
		noteClaims(ctx, entry, results)
	}
	return report, nil
}
