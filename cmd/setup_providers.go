package cmd

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/xadapter/x-adapter/internal/cli/declare"
	"github.com/xadapter/x-adapter/internal/cli/setup"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
)

// modelSource is one way to get models that setup offers.
type modelSource struct {
	title string
	// use is nil for the row that ends the list.
	use func(context.Context) error
}

// setUpProviders offers ways to get models, until there is a model and the user goes on.
func (a *app) setUpProviders(ctx context.Context) error {
	for {
		hasModels, err := a.showProviders(ctx)
		if err != nil {
			return err
		}
		sources, err := a.modelSources(ctx)
		if err != nil {
			return err
		}
		if len(sources) == 0 { // a program with providers of its own may offer none
			return nil
		}
		question := "Where should models come from?"
		if hasModels {
			question = "Add more models?"
			sources = slices.Insert(sources, 0, modelSource{title: "No, go on"})
		}
		var titles []string
		for _, source := range sources {
			titles = append(titles, source.title)
		}
		chosen, err := choose(ctx, question, titles...)
		if err != nil || sources[chosen].use == nil {
			return err
		}
		err = sources[chosen].use(ctx)
		if errors.Is(err, errCancelled) || ctx.Err() != nil {
			return errCancelled
		}
		sayFailure(errors.Join(err, a.forgetConfig()))
		fmt.Println()
	}
}

// showProviders says what is set up already, and why any of it fails.
func (a *app) showProviders(ctx context.Context) (hasModels bool, err error) {
	list, err := a.listModels(ctx, "", false, modellist.Selection{})
	if err != nil {
		return false, err
	}
	hasModels = slices.ContainsFunc(list.Models, func(model listedModel) bool { return model.Unsupported == "" })
	for _, status := range list.Providers {
		switch {
		case status.ModelCount > 0 && !hasModels:
			say("%s is set up, but its models are hidden or unsupported. See: x-adapter models --all", status.Provider)
		case status.ModelCount > 0:
			say("%s is set up. Models: %d", status.Provider, status.ModelCount)
		case status.Configured && status.LastError != nil:
			say("%s is set up, but fails: %s: %s", status.Provider, status.LastError.Code, status.LastError.Message)
		}
	}
	return hasModels, nil
}

// modelSources lists first what was found on this machine.
func (a *app) modelSources(ctx context.Context) ([]modelSource, error) {
	set, err := a.openProviders()
	if err != nil {
		return nil, err
	}
	var found, others []modelSource
	for _, declared := range set.Config.Providers {
		provider := set.Entry(declared.ID).Provider
		for _, command := range declared.Factory.Commands {
			if command.Offers == nil {
				continue
			}
			for _, offer := range command.Offers(provider) {
				source := modelSource{offer.Title, func(ctx context.Context) error { return a.runOffer(ctx, provider, command, offer) }}
				if offer.Found {
					found = append(found, source)
				} else {
					others = append(others, source)
				}
			}
		}
	}
	presets := declare.Presets(a.factories)
	for _, preset := range setup.RunningServers(ctx, presets, set.Config) {
		title := preset.Title + ": use the server that runs at " + preset.BaseURL
		found = append(found, modelSource{title, func(ctx context.Context) error { return a.addPreset(ctx, preset) }})
	}
	if len(presets) > 0 {
		found = append(found, modelSource{"A vendor's API key, or another server: choose from a list", func(ctx context.Context) error { return a.choosePreset(ctx, presets) }})
	}
	return slices.Concat(found, others), nil
}

func (a *app) runOffer(ctx context.Context, provider providers.Provider, command providers.Command, offer providers.Offer) error {
	if offer.Question != "" && !confirm(ctx, offer.Question) {
		return nil
	}
	flags := flag.NewFlagSet(command.Name, flag.ContinueOnError)
	run := command.Setup(flags)
	if err := flags.Parse(offer.Args); err != nil {
		return err
	}
	return run(ctx, provider, a.terminal())
}

func (a *app) choosePreset(ctx context.Context, presets []declare.Preset) error {
	var titles []string
	for _, preset := range presets {
		titles = append(titles, fmt.Sprintf("%s (%s)", preset.Title, preset.Name))
	}
	chosen, err := choose(ctx, "Which one? Type / to search.", append(titles, "None of these")...)
	if err != nil || chosen == len(presets) {
		return err
	}
	return a.addPreset(ctx, presets[chosen])
}

// addPreset asks for what `provider add` would take from its flags.
func (a *app) addPreset(ctx context.Context, preset declare.Preset) (err error) {
	add := declare.Addition{Preset: preset}
	if preset.BaseURL == "" {
		add.BaseURL, err = askLine(ctx, "The address of its API, such as http://127.0.0.1:8000/v1:")
		if err != nil {
			return err
		}
	}
	if preset.BaseURL == "" || slices.Contains(a.cfg.ProviderIDs(), preset.Name) {
		add.ID, err = askLine(ctx, "A new short name for it, which starts the IDs of its models:")
		if err != nil {
			return err
		}
	}
	added, err := a.addDeclared(ctx, add)
	if err != nil {
		return err
	}
	a.print(added, func(w io.Writer) { describeAdded(w, added) })
	return nil
}
