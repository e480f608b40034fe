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
	switch button {
	case string(providers.CanValidate), string(providers.CanQuota), string(providers.CanCheckIn):
		return p.keeper.Do(ctx, set, jobs.Request{Provider: entry.ID, Capability: providers.Capability(button)})
	case string(providers.CanTasks):
		return p.keeper.RunTasks(ctx, set, entry.ID)
	case "models":
		return refreshModels(ctx, set, entry), nil
	case "hide", "show":
		return setHidden(ctx, set, entry, on.Model, button == "hide")
	default:
		return nil, notFound("not_found", "there is no such button")
	}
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

// setHidden takes only a model that the page shows, so it need not ask an upstream.
func setHidden(ctx context.Context, set *catalog.Set, entry *catalog.Entry, id string, hide bool) (*jobs.Report, error) {
	routes, _ := entry.Known()
	if !slices.ContainsFunc(routes, func(route catalog.Route) bool { return route.ID == id }) {
		return nil, notFound("model_not_found", "the provider has listed no such model")
	}
	var add, remove []string
	var outcome string
	if hide {
		add = []string{id}
		outcome = " is hidden from model lists"
	} else {
		remove = []string{id}
		outcome = " is no longer hidden"
	}
	if _, err := visibility.Update(ctx, set.Config.VisibilityFile, func(h *visibility.Hidden) { h.Models.Change(add, remove) }); err != nil {
		return nil, err
	}
	return reportOf(entry, jobs.Result{Outcome: jobs.OK, Message: id + outcome}), nil
}
