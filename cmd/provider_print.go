package cmd

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

// shownClaims is how many of the latest claims a person sees. The JSON has them all.
const shownClaims = 10

func describeProviders(w io.Writer, listing *jobs.Listing) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	for i, provider := range listing.Providers {
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintf(table, "%s (type %s)\n", provider.Provider, provider.Type)
		if len(provider.Realms) == 0 && provider.State.Verdict != "" {
			describeState(table, "state", provider.State, true)
		}
		for _, realm := range provider.Realms {
			describeState(table, "state "+realm.Realm, realm.State, true)
		}
		for _, capability := range provider.Capabilities {
			if capability.Supported {
				fmt.Fprintf(table, "  %s\tsupported\n", capability.Name)
			} else {
				fmt.Fprintf(table, "  %s\tunsupported, because %s\n", capability.Name, capability.Reason)
			}
		}
		for _, key := range provider.Keys {
			describeKey(table, key)
		}
	}
}

func describeReport(w io.Writer, report *jobs.Report) {
	if report.Message != "" {
		fmt.Fprintf(w, "%s: %s\n", report.Provider, report.Message)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	for _, result := range report.Keys {
		fmt.Fprintf(table, "%s (%s): %s\n", report.Provider, cell(jobs.KeyName(result.Key, result.Place)), cell(resultText(result)))
		for _, task := range result.Tasks {
			fmt.Fprintf(table, "  %s\t%s\treward %s\t%s\n", cell(task.ID), cell(task.Kind), amountText(task.Reward), cell(task.Title))
		}
	}
}

func resultText(result jobs.Result) string {
	switch {
	case result.Error != nil:
		return result.Error.Code + ": " + result.Error.Message
	case result.Message != "":
		return result.Message
	case result.Quota != nil:
		return quotaText(*result.Quota)
	case result.Reward != nil:
		return "claimed, credits " + amountText(result.Reward.Credits) + inBrackets(result.Reward.Detail)
	case result.Tasks != nil:
		return fmt.Sprint("tasks on offer: ", len(result.Tasks))
	case result.Status == nil:
		return "ok"
	case result.Status.Done == nil:
		return "unknown" + inBrackets(result.Status.Unknown)
	case *result.Status.Done:
		return "done"
	default:
		return "not done"
	}
}

func quotaText(quota providers.Quota) string {
	remaining := amountText(quota.Remaining) + inBrackets(quota.Unknown)
	if quota.Unlimited {
		remaining = "unlimited"
	}
	return fmt.Sprintf("remaining %s, used %s, total %s%s", remaining, amountText(quota.Used), amountText(quota.Total), inBrackets(quota.Unit))
}

func describeAgenda(w io.Writer, agenda *jobs.Agenda) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	if len(agenda.Jobs) == 0 {
		fmt.Fprintln(table, "No job is scheduled. Jobs run for the providers that you declare.")
	} else {
		fmt.Fprintln(table, "JOB\tSCHEDULE\tLAST RUN\tRESULT\tNEXT RUN")
	}
	var notes strings.Builder
	for _, job := range agenda.Jobs {
		next := localMinute(job.NextRun)
		if job.NextRun.Before(time.Now()) {
			next = "due"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", job.Key, job.Schedule, localMinute(job.LastRun), cmp.Or(job.LastResult, "-"), next)
		if problem := job.LastError; problem != nil {
			fmt.Fprintf(&notes, "%s: %s: %s\n", job.Key, problem.Code, cell(problem.Message))
		}
		if job.Paused {
			fmt.Fprintf(&notes, "%s is paused, because %s. Run: x-adapter provider jobs --resume %[1]s\n", job.Key, job.PausedReason)
		}
	}
	if notes.Len() > 0 {
		fmt.Fprint(table, "\n", notes.String())
	}
	if len(agenda.Claims) > 0 {
		fmt.Fprintln(table, "\nSENT\tPROVIDER\tKEY\tCLAIM\tRESULT\tCREDITS")
	}
	for _, claim := range agenda.Claims[max(len(agenda.Claims)-shownClaims, 0):] {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s%s\t%s\n", localMinute(claim.At), claim.Provider, claim.Key,
			cell(cmp.Or(claim.Task, "check-in")), claim.Verdict, inBrackets(claim.Code), amountText(claim.Credits))
	}
}

func amountText(amount *float64) string {
	if amount == nil {
		return "unknown"
	}
	return strconv.FormatFloat(*amount, 'f', -1, 64)
}

func inBrackets(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func localMinute(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return at.Local().Format("2006-01-02 15:04")
}
