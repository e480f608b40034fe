package providertest

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func TestEachRuleFailsAProviderThatBreaksIt(t *testing.T) {
	for _, r := range rules() {
		shown := 0
		for promptly, faults := range map[time.Duration][]fault{
			patience:    slices.Concat(descriptionFaults(), streamFaults(), errorFaults()),
			time.Second: hangingFaults(),
		} {
			for _, f := range slices.DeleteFunc(faults, func(f fault) bool { return f.rule != r.name }) {
				shown++
				t.Run(f.rule+"/"+f.name, func(t *testing.T) {
					t.Parallel()
					report := fmt.Sprint(r.apply(&suite{t: t, open: opener(f.provider.around), promptly: promptly}))
					if !strings.HasPrefix(report, fmt.Sprintf("the rule %q is broken", f.rule)) || !strings.Contains(report, f.report) {
						t.Errorf("the report is %q, want the rule's name and %q", report, f.report)
					}
				})
			}
		}
		if shown == 0 {
			t.Errorf("no provider here breaks the rule %q", r.name)
		}
	}
}

// Run can be seen to fail a test only from outside, so the test binary runs itself.
func TestRunFailsOnlyTheSubtestOfTheBrokenRule(t *testing.T) {
	const inner = "PROVIDERTEST_INNER"
	if os.Getenv(inner) != "" {
		Run(t, opener(faulty{describe: func(d *providers.Description) { d.CredentialHint = "" }}.around))
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inner+"=1")
	out, err := cmd.CombinedOutput()
	failed := "--- FAIL: " + t.Name() + "/"
	if err == nil || strings.Count(string(out), failed) != 1 || !strings.Contains(string(out), failed+"description") {
		t.Errorf("the run ended with %v, and printed:\n%s", err, out)
	}
}

func TestAnIncompleteSubjectIsReported(t *testing.T) {
	empty := func(*testing.T, providers.Env, string) Subject { return Subject{} }
	for _, r := range rules() {
		if err := r.apply(&suite{t: t, open: empty}); err == nil || !strings.Contains(err.Error(), "the Subject needs") {
			t.Errorf("%s: error = %v, want the missing fields named", r.name, err)
		}
	}
}
