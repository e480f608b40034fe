package doctor

import (
	"context"
	"time"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/logfile"
)

// checkRecentErrors gives at most a warning: what is still wrong shows in the other checks.
func (e *checker) checkRecentErrors(ctx context.Context) Check {
	const name = "recent errors"
	var requests, failures int
	var last logfile.Request
	_, err := logfile.Requests(ctx, e.logFile(), time.Now().Add(-time.Hour), func(g logfile.Request) {
		requests++
		if g.Failed() {
			failures++
			last = g
		}
	})
	switch {
	case err != nil:
		return Warning.of(name, "the log cannot be read: %v", err).fixedBy("x-adapter logs")
	case failures == 0:
		return OK.of(name, "none in the last hour, in %s", counted(requests, "logged request"))
	}
	check := Warning.of(name, "%d of %s failed in the last hour. The latest: %s", failures, counted(requests, "logged request"), last.Explanation).
		fixedBy(install.ShellLine("x-adapter", "logs", "--request", last.RequestID))
	check.Code = last.Code
	return check
}
