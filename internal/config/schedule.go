package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is Off, an interval such as "30m", or a five-field cron expression in local time.
type Schedule string

// Off is the schedule of a job that never runs.
const Off Schedule = "off"

// Interval is zero for a schedule that is not an interval.
func (s Schedule) Interval() time.Duration {
	interval, _ := time.ParseDuration(string(s))
	return interval
}

// After returns when a job that ran at last is due again, or zero for never.
func (s Schedule) After(last time.Time) time.Time {
	if interval := s.Interval(); interval > 0 {
		return last.Add(interval)
	}
	if strings.Count(string(s), " ") != 4 { // the parser takes more, and panics on a lone "TZ=…"
		return time.Time{}
	}
	expression, err := cron.ParseStandard(string(s))
	if err != nil {
		return time.Time{}
	}
	return expression.Next(last.Local())
}

// checkSchedule returns a schedule in its plain spelling, or else what it must be.
func checkSchedule(text, shortest string) (converted any, want string) {
	if on, ok := Switch(text); ok && !on {
		return string(Off), ""
	}
	shortest = cmp.Or(shortest, "30s")
	schedule := Schedule(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if interval := schedule.Interval(); schedule.After(time.Now()).IsZero() || interval > 0 && interval < Schedule(shortest).Interval() {
		return nil, `"off", an interval of ` + shortest + ` or more such as "6h", or a five-field cron expression that can occur, such as "0 9 * * *"`
	}
	return string(schedule), ""
}
