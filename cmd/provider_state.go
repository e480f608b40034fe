package cmd

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/keypool"
)

// describeStates has a row for each provider or realm, and under it what to do.
func describeStates(w io.Writer, statuses []catalog.Status) {
	// Someone who has a provider to use is not told again how to sign in to the others.
	signInAdvice := !slices.ContainsFunc(statuses, catalog.Status.IsUsable)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, p := range statuses {
		if len(p.Realms) == 0 {
			whole := catalog.RealmStatus{Configured: p.Configured, ModelCount: p.ModelCount, LastError: p.LastError, State: p.State}
			describeRealm(table, p.Provider, whole, signInAdvice)
		}
		for _, realm := range p.Realms {
			describeRealm(table, p.Provider+" "+realm.Realm, realm, signInAdvice)
		}
		for _, key := range p.FailedKeys {
			fmt.Fprintf(table, "  \tkey %s: %s\n", jobs.KeyName(key.Fingerprint, key.Place), key.Cause)
			describeRemedy(table, key.Remedy)
		}
		if p.Warning != nil {
			fmt.Fprintf(table, "  \t%s: %s\n", p.Warning.Code, cell(p.Warning.Message))
		}
	}
	table.Flush()
	if catalog.NothingSetUp(statuses) {
		fmt.Fprintf(w, "\nNo provider is set up. To add one, %s\n", catalog.SetupAdvice)
	}
}

func describeRealm(table io.Writer, name string, realm catalog.RealmStatus, signInAdvice bool) {
	state := realm.State
	switch {
	case state.Verdict == "" && realm.Configured: // an older gateway is still running
		state.Verdict = catalog.NotChecked
	case state.Verdict == "":
		state.Verdict = catalog.NotSignedIn
	}
	describeState(table, name, state, signInAdvice)
	if realm.ModelCount > 0 {
		fmt.Fprintf(table, "  \t%s\n", modelCountText(realm.ModelCount))
	}
	// A state's cause leaves out the upstream's own words, which the list's error has.
	failsOtherwise := state.Verdict == catalog.Failing && state.Evidence != catalog.ByModelList
	if problem := realm.LastError; problem != nil && realm.Configured && !failsOtherwise {
		fmt.Fprintf(table, "  \tits last model list failed: %s: %s\n", problem.Code, cell(problem.Message))
	}
}

func describeState(table io.Writer, name string, state catalog.State, signInAdvice bool) {
	fmt.Fprintf(table, "  %s\t%s\n", name, cell(state.Summary()))
	if state.Verdict != catalog.NotSignedIn || signInAdvice {
		describeRemedy(table, state.Remedy)
	}
}

func describeRemedy(table io.Writer, remedy string) {
	if remedy != "" {
		fmt.Fprintf(table, "  \t-> %s\n", cell(remedy))
	}
}

func modelCountText(models int) string {
	if models == 1 {
		return "1 model"
	}
	return fmt.Sprint(models, " models")
}

func describeKey(table io.Writer, key keypool.Key) {
	fmt.Fprintf(table, "  key %s\t", key.Fingerprint)
	if key.Place != "" {
		fmt.Fprintf(table, "%s: ", cell(key.Place))
	}
	fmt.Fprint(table, key.State)
	if key.LastKind != "" {
		fmt.Fprintf(table, " (last failure: %s)", key.LastKind)
	}
	if key.Quota == nil {
		fmt.Fprintln(table, "; quota unknown")
	} else {
		fmt.Fprintf(table, "; %s, as of %s\n", quotaText(*key.Quota), localMinute(key.QuotaAt))
	}
	if key.Cause != "" {
		describeRemedy(table, key.Cause+": "+key.Remedy)
	}
}
