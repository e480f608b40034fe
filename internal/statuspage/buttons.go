package statuspage

import (
	"context"
	"fmt"
	"slices"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/visibility"
	"github.com/xadapter/x-adapter/providers"
)

// target is the body of a button's request.
type target struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

// Press does what the named button says. An upstream's refusal is in the report,
// and is not an error.
func (p *Page) Press(ctx context.Context, set *catalog.Set, button string, body []byte) (*jobs.Report, error) {
	var on target
	if err := jsonx.Unmarshal(body, &on); err != nil || on.Provider == "" {
		return nil, &providers.Error{
			Kind: providers.KindBadRequest, Code: "invalid_input", Message: "the body names no provider", Hint: `send {"provider": "ID"}`,
		}
	}
	entry := set.Entry(on.Provider)
	if entry == nil {
		return nil, notFound("provider_not_found", "there is no such provider")
	}
	// A page that is reloaded or closed hangs up. The work goes on, and its result is kept.
	lasting := context.WithoutCancel(ctx)
	var work func() (*jobs.Report, error)
	switch button {
	case string(providers.CanValidate), string(providers.CanQuota), string(providers.CanCheckIn):
		request := jobs.Request{Provider: entry.ID, Capability: providers.Capability(button)}
		work = func() (*jobs.Report, error) { return p.keeper.Do(lasting, set, request) }
	case string(providers.CanTasks):
		work = func() (*jobs.Report, error) { return p.keeper.RunTasks(lasting, set, entry.ID) }
	case "models":
		work = func() (*jobs.Report, error) { return refreshModels(lasting, set, entry), nil }
	case "hide", "show":
		return setModelHidden(ctx, set, entry, on.Model, button == "hide")
	case "show-provider":
		return showProvider(ctx, set, entry)
	default:
		return nil, notFound("not_found", "there is no such button")
	}
	return p.presses.run(entry.ID, button, work)
}

func notFound(code, message string) error {
	return &providers.Error{Kind: providers.KindNotFound, Code: code, Message: message, Hint: "reload the page"}
}

func reportOf(entry *catalog.Entry, result jobs.Result) *jobs.Report {
	return &jobs.Report{Provider: entry.ID, Supported: true, Keys: []jobs.Result{result}}
}

func refreshModels(ctx context.Context, set *catalog.Set, entry *catalog.Entry) *jobs.Report {
	status := set.List(ctx, catalog.ListOptions{Provider: entry.ID, Refresh: true, Complete: true}).Providers[0]
	if status.LastError != nil {
		return reportOf(entry, jobs.Result{Outcome: jobs.Failed, Error: status.LastError})
	}
	return reportOf(entry, jobs.Result{Outcome: jobs.OK, Message: fmt.Sprint("models listed: ", status.ModelCount)})
}

// setModelHidden takes only a model that the page shows, so it need not ask an upstream.
func setModelHidden(ctx context.Context, set *catalog.Set, entry *catalog.Entry, id string, hide bool) (*jobs.Report, error) {
	routes, _ := entry.Known()
	if !slices.ContainsFunc(routes, func(route catalog.Route) bool { return route.ID == id }) {
		return nil, notFound("model_not_found", "the provider has listed no such model")
	}
	saved, err := visibility.Update(ctx, set.Config.VisibilityFile, func(hidden *visibility.Hidden) {
		if hide {
			hidden.Models.Change([]string{id}, nil)
		} else {
			hidden.Models.Change(nil, []string{id})
		}
	})
	if err != nil {
		return nil, err
	}
	message := "no longer hidden"
	switch {
	case hide:
		message = "hidden from model lists"
	case saved.Providers.Has(entry.ID):
		message = "still hidden, because its whole provider is"
	}
	return reportOf(entry, jobs.Result{Outcome: jobs.OK, Message: id + " is " + message}), nil
}

func showProvider(ctx context.Context, set *catalog.Set, entry *catalog.Entry) (*jobs.Report, error) {
	_, err := visibility.Update(ctx, set.Config.VisibilityFile, func(hidden *visibility.Hidden) { hidden.Providers.Change(nil, []string{entry.ID}) })
	if err != nil {
		return nil, err
	}
	return reportOf(entry, jobs.Result{Outcome: jobs.OK, Message: entry.ID + " is no longer hidden"}), nil
}
