package main

import (
	"errors"
	"testing"
)

func TestGrowthFailsTheSoak(t *testing.T) {
	rest := holdings{descriptors: 14, goroutines: 12}
	wantError(t, checkFlat(40, 43, rest, rest), "")
	wantError(t, checkFlat(40, 47, rest, rest), "memory grew")
	wantError(t, checkFlat(40, 40, rest, holdings{15, 12}), "descriptors and goroutines grew")
	wantError(t, checkFlat(40, 40, rest, holdings{14, 13}), "descriptors and goroutines grew")
}

func TestTheLedgerWantsMostRepliesWholeAndTheRestExplicit(t *testing.T) {
	explicit := &refusal{status: 502, Message: "cut"}
	for name, tc := range map[string]struct {
		trae []error // beside four whole exchanges of every model
		want string
	}{
		"a few explicit errors": {[]error{explicit}, ""},
		"many explicit errors":  {[]error{explicit, explicit}, "refused 2"},
		"one broken reply":      {[]error{errors.New("no terminal event")}, "no terminal event"},
	} {
		t.Run(name, func(t *testing.T) {
			var l ledger
			note := func(model string, err error) { l.note(visit{client: &client{}, settings: settings{model: model}}, err) }
			for _, model := range soakModels() {
				for range 4 {
					note(model, nil)
				}
			}
			for _, err := range tc.trae {
				note(traeModel, err)
			}
			wantError(t, l.check(), tc.want)
		})
	}
	wantError(t, new(ledger).check(), "served 0 exchanges")
}
