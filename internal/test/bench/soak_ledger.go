package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// minWholeShare keeps a gateway that refuses everything from passing. The faults
// alone spoil about one exchange in twenty.
const minWholeShare = 0.8

// A ledger records how the soak's exchanges ended. The zero value is ready.
type ledger struct {
	mu       sync.Mutex
	accounts map[string]*account // by model
	broken   []string
}

type account struct {
	whole, refused, broken, hangUps int
	refusals                        tally
}

// account is called with mu held, or when the traffic has ended.
func (l *ledger) account(model string) *account {
	if l.accounts == nil {
		l.accounts = map[string]*account{}
	}
	if l.accounts[model] == nil {
		l.accounts[model] = &account{refusals: tally{}}
	}
	return l.accounts[model]
}

func (l *ledger) note(v visit, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.account(v.model)
	switch ending, explicit := describe(err); {
	case err == nil:
		a.whole++
	case explicit != nil:
		a.refused++
		a.refusals[ending]++
	default:
		a.broken++
		l.broken = append(l.broken, fmt.Sprintf("%s, %s, stream %t: %v", v.model, v.protocol, v.stream, err))
	}
}

func (l *ledger) noteHangUp(model string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.account(model).hangUps++
}

func (l *ledger) noteBroken(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.broken = append(l.broken, what)
}

func (l *ledger) total() (n int) {
	for _, a := range l.accounts {
		n += a.whole + a.refused + a.broken + a.hangUps
	}
	return n
}

func (l *ledger) table() string {
	lines := [][]string{{"Model", "Whole", "Hang-ups", "Broken", "Explicit errors"}}
	for _, model := range soakModels() {
		a := l.account(model)
		lines = append(lines, []string{model, strconv.Itoa(a.whole), strconv.Itoa(a.hangUps), strconv.Itoa(a.broken), a.refusals.String()})
	}
	return markdown(lines)
}

func (l *ledger) check() error {
	var problems []error
	if n := len(l.broken); n > 0 {
		problems = append(problems, fmt.Errorf("%d ended neither whole nor in an explicit error:\n%s", n, strings.Join(l.broken[:min(n, 10)], "\n")))
	}
	for _, model := range soakModels() {
		if a := l.account(model); a.whole == 0 || float64(a.whole) < minWholeShare*float64(a.whole+a.refused) {
			problems = append(problems, fmt.Errorf("%s served %d exchanges and refused %d", model, a.whole, a.refused))
		}
	}
	return errors.Join(problems...)
}
