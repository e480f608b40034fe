package jobs

import (
	"context"
	"slices"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// These functions turn the results of a provider's keys into evidence of its state.
// It works if one key does, and fails only if all of them do.

// noteTest returns why a test that has passed proves nothing, or "".
func noteTest(ctx context.Context, entry *catalog.Entry, results []Result) (caveat string) {
	if slices.ContainsFunc(results, succeeded) {
		caveat = entry.KeyTestCaveat(ctx)
		if ctx.Err() == nil { // an interrupted check for a caveat finds none
			entry.NoteTestPassed(caveat)
		}
	} else if failure := failureOfAll(ctx, entry, results); failure != nil {
		entry.NoteTestFailed(ctx, failure)
	}
	return caveat
}

func noteQuota(ctx context.Context, entry *catalog.Entry, results []Result) {
	if slices.ContainsFunc(results, func(r Result) bool { return hasSomeLeft(r.Quota) }) {
		entry.NoteQuotaLeft()
		return
	}
	results = slices.Clone(results)
	for i, result := range results {
		if isSpent(result.Quota) {
			results[i].failure = quotaSpent(entry.Description.Name)
		}
	}
	if failure := failureOfAll(ctx, entry, results); failure != nil {
		entry.NoteAccountFailed(catalog.ByQuota, failure)
	}
}

// noteProbes takes results of which each is a quota or a test.
func noteProbes(ctx context.Context, entry *catalog.Entry, results []Result) {
	if slices.ContainsFunc(results, func(r Result) bool { return hasSomeLeft(r.Quota) || isSpent(r.Quota) }) {
		noteQuota(ctx, entry, results)
	} else if can(entry, providers.CanValidate) {
		noteTest(ctx, entry, results)
	}
}

// noteClaims takes no comfort from a list of tasks, which may be public.
func noteClaims(ctx context.Context, entry *catalog.Entry, results []Result) {
	if slices.ContainsFunc(results, func(r Result) bool { return r.Reward != nil }) {
		entry.NoteClaimAccepted()
	} else if failure := failureOfAll(ctx, entry, results); failure != nil {
		entry.NoteAccountFailed(catalog.ByClaim, failure)
	}
}

// failureOfAll returns the first key's failure if the upstream has failed every key, or else nil.
func failureOfAll(ctx context.Context, entry *catalog.Entry, results []Result) *providers.Error {
	if ctx.Err() != nil || len(results) < max(len(entry.Description.Keys), 1) {
		return nil
	}
	for _, result := range results {
		if result.failure == nil || result.failure.Code == keypool.CodeRateLimitWait {
			return nil
		}
	}
	return results[0].failure
}

func succeeded(result Result) bool { return result.Outcome == OK }

// hasSomeLeft and isSpent are both false for a quota that is nil or unknown.
func hasSomeLeft(quota *providers.Quota) bool {
	return quota != nil && (quota.Unlimited || (quota.Remaining != nil && *quota.Remaining > 0))
}

func isSpent(quota *providers.Quota) bool {
	return quota != nil && !quota.Unlimited && quota.Remaining != nil && *quota.Remaining <= 0
}

func quotaSpent(subject string) *providers.Error {
	return &providers.Error{Kind: providers.KindQuota, Code: "quota_spent", Message: subject + " has no quota left", Hint: remedy(providers.KindQuota)}
}
