package daemon

import (
	"testing"
	"time"
)

func TestOnlyLaunchdShortensTheDrain(t *testing.T) {
	for _, c := range []struct {
		job              string
		configured, want time.Duration
	}{
		{"ai.x-adapter", 10 * time.Minute, 30 * time.Second},
		{"ai.x-adapter", 15 * time.Second, 15 * time.Second},
		{"0", 10 * time.Minute, 10 * time.Minute}, // in a terminal of macOS
		{"", 10 * time.Minute, 10 * time.Minute},
	} {
		env := map[string]string{"XPC_SERVICE_NAME": c.job}
		if got := DrainTimeout(c.configured, func(name string) string { return env[name] }); got != c.want {
			t.Errorf("as the job %q, a drain of %v takes %v, want %v", c.job, c.configured, got, c.want)
		}
	}
}
