package jobs

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const notOffered = "this key is not offered the task"

// shortestHold is the least wait after the upstream's limit, so that a double click sends one claim.
const shortestHold = 10 * time.Second

func (k *Keeper) checkIn(ctx context.Context, key key, force bool) Result {
	return k.claim(ctx, key, "", force, key.entry.Provider.(providers.CheckInClaimer).CheckIn)
}

func (k *Keeper) claimTask(ctx context.Context, key key, task providers.Task) Result {
	return k.claim(ctx, key, task.ID, false, func(ctx context.Context, index int) (providers.Reward, error) {
		return key.entry.Provider.(providers.TaskRunner).ClaimTask(ctx, index, task)
	})
}

// claimByID lists the tasks first, since a claim carries its task's parameters.
func (k *Keeper) claimByID(ctx context.Context, key key, taskID string) Result {
	if earlier := blocking(k.ledger.read(), key.claimOf(taskID), k.now()); earlier != nil {
		return alreadySent(earlier) // the upstream may no longer list it
	}
	listed := key.tasks(ctx)
	if listed.Outcome != OK {
		return listed
	}
	i := slices.IndexFunc(listed.Tasks, func(task providers.Task) bool { return task.ID == taskID })
	if i < 0 {
		return Result{Outcome: Skipped, Message: notOffered}
	}
	return k.claimTask(ctx, key, listed.Tasks[i])
}

func (k key) claimOf(taskID string) Claim {
	return Claim{Provider: k.entry.ID, Key: k.fingerprint, Task: taskID}
}

// claim sends at most once a day. The ledger is written first, so that a crash can
// lose a reward but not repeat a claim.
func (k *Keeper) claim(ctx context.Context, key key, taskID string, force bool, send func(context.Context, int) (providers.Reward, error)) Result {
	claim := key.claimOf(taskID)
	if earlier := blocking(k.ledger.read(), claim, k.now()); earlier != nil && !force {
		return alreadySent(earlier) // before the wait, which uses up the key's rate limit
	}
	if err := key.wait(ctx); err != nil {
		return resultOf(err)
	}
	earlier, err := k.ledger.begin(ctx, &claim, force)
	if err != nil {
		return resultOf(err)
	}
	if earlier != nil {
		return alreadySent(earlier)
	}

	reward, err := call(ctx, key, send)
	if err == nil {
		claim.Verdict, claim.Credits = Accepted, reward.Credits
		k.ledger.end(ctx, claim)
		return Result{Outcome: OK, Reward: &reward}
	}
	failure := *providers.AsError(err)
	claim.Code = failure.Code
	switch {
	case failure.Kind == providers.KindRateLimit || failure.Kind == providers.KindQuota:
		claim.Verdict = Refused
		claim.RetryAt = k.now().Add(max(failure.RetryAfter, shortestHold))
		failure.Hint = "it is not sent again before " + clockText(claim.RetryAt)
	case taskID != "" && declined(&failure):
		claim.Verdict = Refused
		failure.Hint = "complete the task on the provider's own site, then claim it again"
	case refused(&failure):
		claim.Verdict = Refused
	default:
		failure.Hint = "it may have counted, so it is not sent again today"
		if taskID == "" {
			failure.Hint += " without --force"
		}
	}
	k.ledger.end(ctx, claim)
	result := resultOf(&failure)
	result.retryAt = claim.RetryAt
	return result
}

func clockText(at time.Time) string { return at.Format("2006-01-02 15:04:05 UTC") }

// declined reports whether the upstream has understood a task's claim and said no, as it
// does for a task that is not completed yet. That says nothing about the other tasks.
func declined(failure *providers.Error) bool {
	switch {
	case failure.Kind == providers.KindBadRequest:
		return failure.UpstreamStatus != http.StatusMethodNotAllowed
	case failure.Kind == providers.KindServer && failure.Code == "upstream_reported_failure":
		return failure.UpstreamStatus == 0 // a reply of 200 that says no, and names no fault of the server
	default:
		return false
	}
}

func alreadySent(earlier *Claim) Result {
	if earlier.Verdict == Refused {
		message := "not sent, because the upstream's limit was reached; try again after " + clockText(earlier.RetryAt)
		return Result{Outcome: Skipped, Message: message, retryAt: earlier.RetryAt}
	}
	message := "already sent today, at " + earlier.At.Format("15:04 UTC")
	if earlier.Verdict == Unconfirmed {
		message += ", and not confirmed"
	}
	return Result{Outcome: Skipped, Message: message}
}

// refused reports whether a failure proves that the upstream did not accept the
// claim. A timeout, a broken connection or a 5xx may come after it did.
func refused(failure *providers.Error) bool {
	switch failure.Kind {
	case providers.KindAuth, providers.KindForbidden, providers.KindQuota, providers.KindRateLimit,
		providers.KindBadRequest, providers.KindNotFound, providers.KindUnsupported:
		return true
	default:
		return neverSent(failure)
	}
}

func neverSent(err error) bool {
	if cause, ok := errors.AsType[*net.OpError](err); ok && (cause.Op == "dial" || cause.Op == "proxyconnect") {
		return true
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}
