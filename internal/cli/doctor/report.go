package doctor

import (
	"fmt"
	"strings"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/providers"
)

// Verdict is the result of one check.
type Verdict string

// The verdicts. Only a Fault fails the report.
const (
	OK Verdict = "ok"
	// Note is for what was never set up, or could not be checked.
	Note Verdict = "note"
	// Warning is for what works now, but needs attention.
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
	// Fix holds the command that fixes it.
	Fix string `json:"fix,omitzero"`
	// UpstreamCode and Shape are those of the failed exchange behind the verdict.
	UpstreamCode string `json:"upstreamCode,omitzero"`
	Shape        string `json:"shape,omitzero"`

	// publicMessage is what a public report shows of Message. It is empty for an error's text.
	publicMessage string
	// source is the catalog that the check is about, or nil.
	source *source
}

// Report holds no secret, account name or home path.
type Report struct {
	OK       bool    `json:"ok"`
	Version  string  `json:"version"`
	Platform string  `json:"platform"`
	Checks   []Check `json:"checks"`

	// The rest is for Markdown.
	factories  []providers.Factory
	configured []config.Provider
	// shapes has those of this run first, then the log's, newest first.
	shapes        []seenShape
	logIncomplete bool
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

// of returns a check with this verdict. It takes a constant format, since a public report shows it.
func (v Verdict) of(name, format string, args ...any) Check {
	return Check{Name: name, Verdict: v, Message: fmt.Sprintf(format, args...), publicMessage: publicMessage(format, args)}
}

func (c Check) withExchange(upstreamCode, shape string) Check {
	const maxCodeBytes = 64
	c.UpstreamCode = logfile.OneLine(upstreamCode, maxCodeBytes)
	c.Shape = logfile.OneLine(shape, logfile.MaxShapeBytes)
	return c
}

func (c Check) withFix(remedy string) Check {
	c.Fix = remedy
	return c
}

// fixedBy advises a command.
func (c Check) fixedBy(command string) Check { return c.withFix("run: " + command) }

// ofError leaves out the error's Detail, in which an upstream may name the account.
// The command is advised unless the error's hint names one.
func (v Verdict) ofError(name string, err error, command string) Check {
	failure := providers.AsError(err)
	check := Check{Name: name, Verdict: v, Code: failure.Code, Message: failure.Message}.withExchange(failure.UpstreamCode, failure.Shape)
	hint := failure.Hint
	switch {
	case hint == "":
		return check.fixedBy(command)
	case strings.Contains(hint, "run: ") || strings.Contains(hint, "`x-adapter "):
		return check.withFix(hint)
	default:
		return check.withFix(hint + "; then run: " + command)
	}
}

func counted(n int, noun string) plain {
	if n == 1 {
		return plain("1 " + noun)
	}
	return plain(fmt.Sprintf("%d %ss", n, noun))
}
