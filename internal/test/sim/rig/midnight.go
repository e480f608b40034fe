package rig

import "time"

// AvoidMidnight is for a test that must run within one UTC day, as one of daily claims does.
// The program's clock cannot be set, so in the last minute of a day this waits for the next.
func AvoidMidnight() {
	const day = 24 * time.Hour
	if left := time.Until(time.Now().Truncate(day).Add(day)); left < time.Minute {
		time.Sleep(left)
	}
}
