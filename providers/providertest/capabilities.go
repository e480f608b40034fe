package providertest

import (
	"errors"
	"fmt"

	"github.com/xadapter/x-adapter/providers"
)

// answer is what one method returned.
type answer struct {
	method string
	value  any
	err    error
}

func checkCapabilities(s *suite) error {
	return s.try("with a working upstream", func(tr *trial) error {
		if err := providers.Verify(tr.Provider); err != nil {
			return err
		}
		for key := range max(len(tr.Provider.Describe().Keys), 1) {
			for _, got := range tr.useCapabilities(key) {
				if err := got.check(); err != nil {
					return fmt.Errorf("%s, with key %d: %w", got.method, key, err)
				}
			}
		}
		return nil
	})
}

// useCapabilities calls the methods of each capability that is on.
func (tr *trial) useCapabilities(key int) (answers []answer) {
	off := tr.Provider.Describe().Off
	if p, ok := tr.Provider.(providers.Validator); ok && off[providers.CanValidate] == "" {
		answers = append(answers, answer{"Validate", nil, p.Validate(tr.ctx, key)})
	}
	if p, ok := tr.Provider.(providers.QuotaReporter); ok && off[providers.CanQuota] == "" {
		quota, err := p.Quota(tr.ctx, key)
		answers = append(answers, answer{"Quota", quota, err})
	}
	if p, ok := tr.Provider.(providers.CheckInClaimer); ok && off[providers.CanCheckIn] == "" {
		reward, err := p.CheckIn(tr.ctx, key)
		answers = append(answers, answer{"CheckIn", reward, err})
	}
	if p, ok := tr.Provider.(providers.TaskRunner); ok && off[providers.CanTasks] == "" {
		tasks, err := p.Tasks(tr.ctx, key)
		answers = append(answers, answer{"Tasks", tasks, err})
		for _, task := range tasks {
			reward, claimErr := p.ClaimTask(tr.ctx, key, task)
			status, statusErr := p.TaskStatus(tr.ctx, key, task.ID)
			answers = append(answers, answer{"ClaimTask", reward, claimErr}, answer{"TaskStatus", status, statusErr})
		}
	}
	return answers
}

func (a answer) check() error {
	if a.err != nil {
		if providers.AsError(a.err).Kind == providers.KindUnsupported {
			return checkFailure(a.err) // "not for this key" is an answer
		}
		return fmt.Errorf("it is on, and failed: %w", a.err)
	}
	switch value := a.value.(type) {
	case providers.Quota:
		if value.Remaining == nil && !value.Unlimited && value.Unknown == "" {
			return errors.New("what remains is unknown, and Unknown does not say why")
		}
	case providers.TaskStatus:
		if value.Done == nil && value.Unknown == "" {
			return errors.New("whether it is done is unknown, and Unknown does not say why")
		}
	case []providers.Task:
		for _, task := range value {
			if task.ID == "" {
				return fmt.Errorf("the task %q has no ID", task.Title)
			}
		}
	}
	return nil
}
