package providers

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// Capability is something that a provider may offer besides models and replies.
type Capability string

// The capabilities, each with the interface that a provider then implements.
const (
	CanValidate Capability = "validate" // Validator
	CanQuota    Capability = "quota"    // QuotaReporter
	CanCheckIn  Capability = "checkin"  // CheckInClaimer
	CanTasks    Capability = "tasks"    // TaskRunner
)

// Capabilities lists them all.
func Capabilities() []Capability { return []Capability{CanValidate, CanQuota, CanCheckIn, CanTasks} }

// In the interfaces below, key is an index into Description.Keys, or zero if that is
// empty. A method is called only while its capability is on. It makes one attempt:
// the gateway schedules, retries and limits the rate. Failures are of type *Error,
// and one of KindUnsupported means "not for this key", which is no fault.

// Validator asks the upstream whether a credential works, and spends no tokens.
type Validator interface {
	Validate(ctx context.Context, key int) error
}

// QuotaReporter asks the upstream what is left.
type QuotaReporter interface {
	Quota(ctx context.Context, key int) (Quota, error)
}

// CheckInClaimer claims a daily reward.
type CheckInClaimer interface {
	CheckIn(ctx context.Context, key int) (Reward, error)
}

// TaskRunner lists and claims an upstream's rewarded tasks.
type TaskRunner interface {
	Tasks(ctx context.Context, key int) ([]Task, error)
	ClaimTask(ctx context.Context, key int, task Task) (Reward, error)
	TaskStatus(ctx context.Context, key int, taskID string) (TaskStatus, error)
}

// Quota is what a key has left. A nil number is unknown, which is not zero.
type Quota struct {
	// Unit is such as "credits", "usd" or "requests", or empty if unknown.
	Unit      string   `json:"unit,omitzero"`
	Remaining *float64 `json:"remaining"`
	Used      *float64 `json:"used"`
	Total     *float64 `json:"total"`
	Unlimited bool     `json:"unlimited,omitzero"`
	// Unknown says, in our own words, why Remaining is nil though there is a limit.
	Unknown string `json:"unknown,omitzero"`
}

// Reward is the result of a check-in or of a claimed task.
type Reward struct {
	// Credits is nil if the upstream did not say.
	Credits *float64 `json:"credits"`
	// Detail is the upstream's own words, under the rules of Error.Detail.
	Detail string `json:"detail,omitzero"`
}

// Task is something that the upstream rewards.
type Task struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Kind is such as "checkin", "daily" or "activity".
	Kind   string   `json:"kind,omitzero"`
	Reward *float64 `json:"reward"`
	// Params is a JSON object that comes back to the provider in ClaimTask.
	Params json.RawMessage `json:"-"`
}

// TaskStatus says whether a task is done.
type TaskStatus struct {
	// Done is nil if that is unknown, and Unknown then says why.
	Done    *bool  `json:"done"`
	Unknown string `json:"unknown,omitzero"`
}

// OffBut returns a Description.Off with one reason for every capability but those named.
func OffBut(reason string, on ...Capability) map[Capability]string {
	off := map[Capability]string{}
	for _, capability := range Capabilities() {
		if !slices.Contains(on, capability) {
			off[capability] = reason
		}
	}
	return off
}

// Verify reports where a provider's description and its methods disagree. The
// gateway refuses such a provider at start.
func Verify(p Provider) error {
	d := p.Describe()
	if d.Name == "" {
		return fmt.Errorf("%T has no Name in its description", p)
	}
	for capability, reason := range d.Off {
		if !slices.Contains(Capabilities(), capability) || reason == "" {
			return fmt.Errorf("%s lists %q as off, which needs a known capability and a reason", d.Name, capability)
		}
	}
	for _, c := range []struct {
		capability  Capability
		implemented bool
		name        string
	}{
		{CanValidate, is[Validator](p), "Validator"},
		{CanQuota, is[QuotaReporter](p), "QuotaReporter"},
		{CanCheckIn, is[CheckInClaimer](p), "CheckInClaimer"},
		{CanTasks, is[TaskRunner](p), "TaskRunner"},
	} {
		if d.Off[c.capability] == "" && !c.implemented {
			return fmt.Errorf("%s neither implements providers.%s nor gives a reason why %q is off", d.Name, c.name, c.capability)
		}
	}
	if unique := slices.Compact(slices.Sorted(slices.Values(d.Keys))); len(unique) < len(d.Keys) || slices.Contains(unique, "") {
		return fmt.Errorf("%s has a key twice, or one without a fingerprint", d.Name)
	}
	return nil
}

func is[T any](p Provider) bool {
	_, ok := p.(T)
	return ok
}
