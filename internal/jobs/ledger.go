package jobs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/internal/statefile"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// keptClaims bounds the ledger. Claims that still block a repeat are kept beyond it.
	keptClaims = 200
	lockWait   = 5 * time.Second
)

// Verdict is what became of a claim.
type Verdict string

// The verdicts. Only a refused claim may be sent again on the same day.
const (
	Accepted Verdict = "accepted"
	Refused  Verdict = "refused"
	// Unconfirmed is a claim that is under way, or whose failure leaves open whether it counted.
	Unconfirmed Verdict = "unconfirmed"
)

// Claim is one check-in or task, sent with one key.
type Claim struct {
	At       time.Time `json:"at"`
	Provider string    `json:"provider"`
	Key      string    `json:"key"`
	// Task is empty for a check-in.
	Task    string   `json:"task,omitzero"`
	Verdict Verdict  `json:"verdict"`
	Credits *float64 `json:"credits"`
	Code    string   `json:"errorCode,omitzero"`
	// RetryAt is set for a claim that met the upstream's limit.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

func (c Claim) sameReward(other Claim) bool {
	return c.Provider == other.Provider && c.Key == other.Key && c.Task == other.Task
}

// sameRoute is true of two check-ins of one key, and of any two of its tasks.
func (c Claim) sameRoute(other Claim) bool {
	return c.Provider == other.Provider && c.Key == other.Key && (c.Task == "") == (other.Task == "")
}

func (c Claim) sentOnDayOf(now time.Time) bool {
	const day = 24 * time.Hour
	return c.At.Truncate(day).Equal(now.Truncate(day))
}

// blocks reports whether c rules out another claim of its reward on the UTC day of now.
func (c Claim) blocks(now time.Time) bool { return c.Verdict != Refused && c.sentOnDayOf(now) }

// holdsBack reports whether the wait that followed c is still on. A clock that was set back ends it.
func (c Claim) holdsBack(now time.Time) bool { return now.Before(c.RetryAt) && !now.Before(c.At) }

// ledger is the list of claims, oldest first. Gateways and commands share it, so
// each change is made to the file as it is, under a lock.
type ledger struct {
	file statefile.File[[]Claim]
	now  func() time.Time
}

// begin records a claim that is about to be sent, or returns the earlier one that blocks it.
func (l *ledger) begin(ctx context.Context, claim *Claim, force bool) (earlier *Claim, err error) {
	err = l.locked(ctx, func(claims []Claim) error {
		claim.At, claim.Verdict = l.now(), Unconfirmed
		if !force {
			earlier = blocking(claims, *claim, claim.At)
		}
		if earlier != nil {
			return nil
		}
		excess := len(claims) + 1 - keptClaims
		claims = slices.DeleteFunc(claims, func(old Claim) bool {
			if excess <= 0 || old.blocks(claim.At) || old.holdsBack(claim.At) {
				return false
			}
			excess--
			return true
		})
		return l.file.Save(append(claims, *claim))
	})
	if err != nil {
		return nil, &providers.Error{
			Code: "claim_not_recorded", Message: fmt.Sprintf("nothing was sent, since %s cannot be written (%v)", l.file.Path, err), Err: err,
			Hint: "check that the directory is yours and that the disk has room",
		}
	}
	return earlier, nil
}

// end records the verdict on a claim that has begun. If it cannot, the claim stays
// unconfirmed, which errs on the side of not sending it again.
func (l *ledger) end(ctx context.Context, claim Claim) {
	_ = l.locked(context.WithoutCancel(ctx), func(claims []Claim) error {
		for i, begun := range slices.Backward(claims) {
			if begun.sameReward(claim) && begun.At.Equal(claim.At) {
				claims[i] = claim
				return l.file.Save(claims)
			}
		}
		return l.file.Save(append(claims, claim)) // the file has been set aside meanwhile
	})
}

// blocking returns the claim that has already asked for this reward, or else one whose wait is still on, or nil.
func blocking(claims []Claim, claim Claim, now time.Time) *Claim {
	for _, earlier := range slices.Backward(claims) {
		if earlier.sameReward(claim) && earlier.blocks(now) {
			return &earlier
		}
	}
	for _, earlier := range slices.Backward(claims) {
		if earlier.sameRoute(claim) && earlier.holdsBack(now) {
			return &earlier
		}
	}
	return nil
}

// read needs no lock, since the file is replaced whole. It leaves a damaged file to the next writer.
func (l *ledger) read() []Claim {
	file := l.file
	file.ReadOnly = true
	return file.Load()
}

func (l *ledger) locked(ctx context.Context, use func([]Claim) error) error {
	dir := filepath.Dir(l.file.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	unlock, err := filelock.File(ctx, l.file.Path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	return use(l.file.Load())
}
