package catalog

import (
	"errors"
	"fmt"
)

// learner is a provider that learns from refusals how to adjust requests, as the declared types do.
type learner interface {
	Adjustments(model string) []string
	ForgetAdjustments() error
}

// Adjustments names what the provider has learnt of one of its models. It calls no upstream.
func (e *Entry) Adjustments(model string) []string {
	if provider, ok := e.Provider.(learner); ok {
		return provider.Adjustments(model)
	}
	return nil
}

// ForgetAdjustments drops what one provider has learnt, or all of them if id is empty.
func (s *Set) ForgetAdjustments(id string) error {
	var errs []error
	for _, entry := range s.Entries {
		provider, ok := entry.Provider.(learner)
		if !ok || id != "" && id != entry.ID {
			continue
		}
		if err := provider.ForgetAdjustments(); err != nil {
			errs = append(errs, fmt.Errorf("cannot forget the adjustments of %s: %w", entry.ID, err))
		}
	}
	return errors.Join(errs...)
}
