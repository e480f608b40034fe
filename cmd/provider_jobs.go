package cmd

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

// inGatewayOrHere has the gateway do something, or does it in this process if none runs.
func inGatewayOrHere[T any](a *app, remote func(control.Client) (*T, error), local func(*jobs.Keeper, *catalog.Set) (*T, error)) (*T, error) {
	cfg, err := a.loadPaths()
	if err != nil {
		return nil, err
	}
	result, err := remote(control.Client{RuntimeDir: cfg.RuntimeDir})
	if !errors.Is(err, control.ErrNotRunning) {
		return result, err
	}
	set, err := a.openProviders()
	if err != nil {
		return nil, err
	}
	return local(jobs.New(jobs.Options{DataDir: cfg.DataDir, Log: a.host.Log, ReadOnly: a.host.ReadOnly}), set)
}

func (a *app) providerListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the state of each provider and its keys, and what it can do",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listing, err := inGatewayOrHere(a,
				func(gateway control.Client) (*jobs.Listing, error) { return gateway.Providers(cmd.Context()) },
				func(_ *jobs.Keeper, set *catalog.Set) (*jobs.Listing, error) { return jobs.List(set), nil })
			if err != nil {
				return err
			}
			a.print(listing, func(w io.Writer) { describeProviders(w, listing) })
			return nil
		},
	}
}

func (a *app) jobsCommand() *cobra.Command {
	var resume string
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "Show the scheduled jobs, and the latest check-ins and tasks",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			agenda, err := inGatewayOrHere(a,
				func(gateway control.Client) (*jobs.Agenda, error) { return gateway.Jobs(cmd.Context(), resume) },
				func(keeper *jobs.Keeper, set *catalog.Set) (*jobs.Agenda, error) {
					return keeper.Agenda(set, resume)
				})
			if err != nil {
				return err
			}
			a.print(agenda, func(w io.Writer) { describeAgenda(w, agenda) })
			return nil
		},
	}
	cmd.Flags().StringVar(&resume, "resume", "", "end the pauses of `JOB`, such as relay/tasks")
	return cmd
}

func (a *app) operationCommands() []*cobra.Command {
	var req jobs.Request
	operation := func(name, short string, capability providers.Capability) *cobra.Command {
		return &cobra.Command{
			Use:   name + " ID",
			Short: short,
			Args:  cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				req.Provider = args[0]
				req.Capability = capability
				report, err := inGatewayOrHere(a,
					func(gateway control.Client) (*jobs.Report, error) { return gateway.Operate(cmd.Context(), req) },
					func(keeper *jobs.Keeper, set *catalog.Set) (*jobs.Report, error) {
						return keeper.Do(cmd.Context(), set, req)
					})
				if err != nil {
					return err
				}
				a.print(report, func(w io.Writer) { describeReport(w, report) })
				return report.Err()
			},
		}
	}
	checkIn := operation("checkin", "Claim a provider's daily reward with each key", providers.CanCheckIn)
	checkIn.Flags().BoolVar(&req.Force, "force", false, "send it even if one has been sent today")
	tasks := operation("tasks", "List a provider's rewarded tasks, or claim one", providers.CanTasks)
	tasks.Flags().StringVar(&req.Claim, "claim", "", "claim `TASK` with each key")
	tasks.Flags().StringVar(&req.Status, "status", "", "ask whether `TASK` is done")
	tasks.MarkFlagsMutuallyExclusive("claim", "status")
	return []*cobra.Command{
		operation("test", "Ask a provider whether each key works", providers.CanValidate),
		operation("quota", "Ask a provider what each key has left", providers.CanQuota),
		checkIn, tasks,
	}
}
