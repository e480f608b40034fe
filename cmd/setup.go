package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/cli/setup"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/providers"
)

// shownAnswer is how many characters of the model's answer are printed.
const shownAnswer = 400

func (a *app) setupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "setup",
		Short: "Start here: choose where models come from, start the gateway, and connect your clients",
		Long: "Choose where models come from, start the gateway, and connect your clients.\n\n" +
			"It looks for apps, model servers and clients on this machine, and asks before it uses one.\n" +
			"It ends with an answer from the model, and is safe to run again.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !canPick() || !a.forPerson() {
				return a.setupNeedsTerminal()
			}
			err := a.setUp(cmd.Context())
			if errors.Is(err, errCancelled) || cmd.Context().Err() != nil {
				fmt.Fprintln(os.Stderr, "Cancelled. What is done stays; to go on, run: x-adapter setup")
				return nil
			}
			return err
		},
	}
}

func (a *app) setupNeedsTerminal() error {
	steps := []string{"run its steps yourself:", "x-adapter provider add PRESET   (without PRESET, it lists them)"}
	for _, factory := range a.factories {
		for _, command := range factory.Commands {
			if factory.Implicit && command.Offers != nil {
				steps = append(steps, "  or: x-adapter "+factory.Type+" "+command.Name)
			}
		}
	}
	steps = append(steps,
		"x-adapter install-service       (or, without a service manager: x-adapter start)",
		"x-adapter connect CLIENT --model ID",
		"x-adapter doctor --chat")
	return &providers.Error{
		Code: "terminal_required", Message: "setup asks questions, so it needs a terminal, with no pipe, --json or TERM=dumb",
		Hint: strings.Join(steps, "\n  "),
	}
}

// setUp asks the model before it connects a client. So no client is pointed at a model
// that fails, and a local server has loaded the model and knows its window.
func (a *app) setUp(ctx context.Context) error {
	if err := a.setUpProviders(ctx); err != nil {
		return err
	}
	gateway, err := a.setUpGateway(ctx)
	if err != nil {
		return err
	}
	model, answer, err := a.firstAnswer(ctx, gateway)
	if err != nil {
		return err
	}
	connectErr := a.setUpClients(ctx, gateway, model)
	if ctx.Err() != nil {
		return errCancelled
	}
	say("\n> %s\n%s: %.*s", setup.Question, cell(model), shownAnswer, cell(answer))
	return connectErr
}

// say prints a line for the person at the terminal.
func say(format string, args ...any) { fmt.Println(printable(fmt.Sprintf(format, args...))) }

// sayFailure reports a step that failed, after which setup goes on.
func sayFailure(err error) {
	for _, failure := range describeFailures(err) {
		say("That failed: %s", failure)
	}
}

// setUpGateway returns a running gateway. It is a service if the user can have one, and agrees.
func (a *app) setUpGateway(ctx context.Context) (*control.Daemon, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	if install.Find(cfg.RuntimeDir) == nil && install.HasManager(ctx) {
		if err := a.offerService(ctx); err != nil {
			return nil, err
		}
	}
	// An install has replaced the settings with those that the service sees.
	if err := a.forgetConfig(); err != nil {
		return nil, err
	}
	gateway, _, err := a.start(ctx, false)
	if err != nil {
		return nil, err
	}
	if install.Find(cfg.RuntimeDir) == nil {
		say("The gateway runs at %s. It is not a service, so after a reboot, run: x-adapter start", gateway.URL)
	} else {
		say("The gateway runs at %s, as a service. To remove that: x-adapter uninstall-service", gateway.URL)
	}
	return gateway, nil
}

func (a *app) offerService(ctx context.Context) error {
	const asService = 0
	chosen, err := choose(ctx, "How should the gateway run?", "As a service of your user, now and after each login", "Only until the next reboot")
	if err != nil || chosen != asService {
		return err
	}
	if err := a.forgetConfig(); err != nil { // the install opens the providers with the service's settings
		return err
	}
	installed, err := a.install(ctx, "")
	if err != nil {
		return err
	}
	printWarnings(installed.Warnings)
	return nil
}

// firstAnswer lets the user choose models until one answers.
func (a *app) firstAnswer(ctx context.Context, gateway *control.Daemon) (model, answer string, err error) {
	for {
		route, err := a.chooseModel(ctx, connect.Client{Title: "your clients"}, "")
		if err != nil {
			return "", "", err
		}
		say("Asking %s…", cell(route.ID))
		answer, err := setup.Ask(ctx, gateway.URL, a.cfg.Server.ClientToken, route.ID)
		if err == nil {
			return route.ID, answer, a.learnWindow(ctx, route)
		}
		if ctx.Err() != nil {
			return "", "", errCancelled
		}
		sayFailure(err)
		if !confirm(ctx, "Choose a model again?") {
			return "", "", &providers.Error{
				Code: "no_answer", Message: "no model has answered, so no client was changed",
				Hint: "fix that, and run this again; to look closer, run: x-adapter doctor --chat",
			}
		}
	}
}

// learnWindow renews a list that lacked the model's window. Some servers know it only once the model is loaded.
func (a *app) learnWindow(ctx context.Context, route catalog.Route) error {
	if route.Members != nil || route.Model.ContextWindow > 0 || route.Model.MaxInputTokens > 0 {
		return nil
	}
	_, _ = a.refreshModels(ctx, route.Provider.ID) // if the window stays unknown, connect says so
	return a.forgetConfig()
}

// setUpClients offers each installed client. One that fails does not keep the others from being connected.
func (a *app) setUpClients(ctx context.Context, gateway *control.Daemon, model string) error {
	installed := slices.DeleteFunc(connect.Clients(), func(client connect.Client) bool {
		_, err := exec.LookPath(client.Name)
		return err != nil
	})
	if len(installed) == 0 {
		say("No coding client was found. For one that you install later, see: x-adapter connect")
		say("Other programs can use %s/v1, with the model %s.", gateway.URL, cell(model))
	}
	connections := connect.Connections(os.Getenv)
	var failures []error
	for _, client := range installed {
		usesModel := slices.ContainsFunc(connections, func(c connect.Connection) bool {
			return c.Client == client.Name && c.URL == gateway.URL && c.Model == model
		})
		if !usesModel && !confirm(ctx, fmt.Sprintf("Change %s's settings to use %s?", client.Title, cell(model))) {
			if ctx.Err() != nil {
				return errCancelled
			}
			continue
		}
		result, err := a.connectClient(ctx, client, model)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		a.print(result, func(w io.Writer) {
			fmt.Fprintf(w, "%s uses %s. Run: %s\nTo go back: x-adapter connect %[3]s --undo\n", client.Title, cell(model), client.Name)
			describeNotes(w, result.Notes)
		})
	}
	return errors.Join(failures...)
}
