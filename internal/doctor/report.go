package doctor

import (
	"fmt"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// Verdict is how one link of the chain stands.
type Verdict string

// The verdicts. Only a Fault fails the report.
const (
	OK Verdict = "ok"
	// Note is for what was never set up, or could not be checked.
	Note Verdict = "note"
	// Warning is for what works now, and deserves a look.
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// Check is one line of the report.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Code is that of the error behind the verdict, if there is one.
	Code    string `json:"code,omitzero"`
	Message string `json:"message"`
	// Fix holds the command that mends it.
	Fix string `json:"fix,omitzero"`
}

// Report holds no secret, account name or home path.
type Report struct {
	OK       bool    `json:"ok"`
	Version  string  `json:"version"`
	Platform string  `json:"platform"`
	Checks   []Check `json:"checks"`
}

// Count returns how many checks have this verdict.
func (r Report) Count(verdict Verdict) (n int) {
	for _, check := range r.Checks {
		if check.Verdict == verdict {
			n++
		}
	}
	return n
}

func (v Verdict) of(name, format string, args ...any) Check {
	return Check{Name: name, Verdict: v, Message: fmt.Sprintf(format, args...)}
}

func (c Check) fix(remedy string) Check {
	c.Fix = remedy
	return c
}

func (c Check) run(command string) Check { return c.fix("run: " + command) }

// ofError leaves out the error's Detail, in which an upstream may name the account.
// The command is for an error whose own remedy has none.
func (v Verdict) ofError(name string, err error, command string) Check {
	failure := providers.AsError(err)
	check := Check{Name: name, Verdict: v, Code: failure.Code, Message: failure.Message}
	switch hint := failure.Hint; {
	case hint == "":
		return check.run(command)
	case strings.Contains(hint, "run: ") || strings.Contains(hint, "`x-adapter "):
		return check.fix(hint)
	default:
		return check.fix(hint + "; then run: " + command)
	}
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
