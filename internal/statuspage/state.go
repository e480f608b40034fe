package statuspage

import (
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/internal/visibility"
	"github.com/xadapter/x-adapter/providers"
)

// UsageDays is the period of the usage tab. It always holds the current month.
const UsageDays = 31

// State is all that the page shows but the usage. types.d.ts describes it to the script.
type State struct {
	Version      string         `json:"version"`
	StartedAt    time.Time      `json:"startedAt"`
	Now          time.Time      `json:"now"`
	Warnings     []string       `json:"warnings"`
	Capture      *capture.State `json:"capture"`
	NothingSetUp bool           `json:"nothingSetUp"`
	Providers    []provider     `json:"providers"`
	recent
}

type provider struct {
	ID      string           `json:"id"`
	Name    string           `json:"name"`
	Type    string           `json:"type"`
	Hidden  bool             `json:"hidden"`
	State   catalog.State    `json:"state"`
	Warning *catalog.Problem `json:"warning"`
	Realms  []realm          `json:"realms"`
	Keys    []keypool.Key    `json:"keys"`
	// Keyless says that Keys has only the stand-in of an endpoint that takes no key.
	Keyless      bool             `json:"keyless"`
	Capabilities []jobs.Support   `json:"capabilities"`
	Jobs         []jobs.JobStatus `json:"jobs"`
	Claims       []jobs.Claim     `json:"claims"`
	Presses      []press          `json:"presses"`
	// Listed is false until the provider has a model list.
	Listed bool    `json:"listed"`
	Models []model `json:"models"`
}

// realm has no name if it is the provider's only one.
type realm struct {
	Name       string        `json:"name"`
	Configured bool          `json:"configured"`
	State      catalog.State `json:"state"`
	Expires    time.Time     `json:"expires,omitzero"`
}

type model struct {
	ID            string           `json:"id"`
	Name          string           `json:"name"`
	Cost          string           `json:"cost"`
	Prices        modellist.Prices `json:"prices"`
	ContextWindow int              `json:"contextWindow,omitzero"`
	MaxOutput     int              `json:"maxOutput,omitzero"`
	Unsupported   string           `json:"unsupported,omitzero"`
	Adjustments   []string         `json:"adjustments"`
	Hidden        bool             `json:"hidden"`
}

// State reports what is known now, and calls no upstream. running is nil without a capture.
func (p *Page) State(set *catalog.Set, running *capture.State) State {
	state := State{Version: version.Number, StartedAt: p.began, Now: time.Now(), Capture: running}
	state.recent = p.activity.read(state.Now)

	config := p.config()
	if config.Error != nil {
		state.Warnings = append(state.Warnings, "The configuration was refused, and the last good settings stay in use: "+config.Error.Message)
	}
	state.Warnings = append(state.Warnings, config.Pending...)
	hidden, err := visibility.Read(set.Config.VisibilityFile)
	if err != nil {
		state.Warnings = append(state.Warnings, "No model is hidden: "+providers.AsError(err).Error())
	}

	statuses := set.Statuses()
	state.NothingSetUp = catalog.NothingSetUp(statuses)
	state.Providers = p.providers(set, statuses, hidden)
	return state
}

func (p *Page) providers(set *catalog.Set, statuses []catalog.Status, hidden visibility.Hidden) (list []provider) {
	statusOf := byProvider(statuses, func(s catalog.Status) string { return s.Provider })
	healthOf := byProvider(set.Health(), func(h catalog.Health) string { return h.Provider })
	jobsOf := byProvider(p.keeper.Jobs(set), func(j jobs.JobStatus) string { return j.Provider })
	claimsOf := byProvider(p.keeper.ClaimsToday(), func(c jobs.Claim) string { return c.Provider })

	for _, summary := range jobs.List(set).Providers {
		id := summary.Provider
		entry, status := set.Entry(id), statusOf[id][0]
		one := provider{
			ID: id, Name: summary.DisplayName, Type: summary.Type, Hidden: hidden.Providers.Has(id),
			State: status.State, Warning: status.Warning, Capabilities: summary.Capabilities,
			Keys: summary.Keys, Keyless: len(summary.Keys) == 1 && summary.Keys[0].Fingerprint == keypool.NoKey,
			Jobs: jobsOf[id], Claims: claimsOf[id], Presses: p.presses.read(id),
		}
		for _, h := range healthOf[id] {
			one.Realms = append(one.Realms, realm{h.Realm, h.Configured, entry.State(h.Realm), h.Expires})
		}
		one.Models, one.Listed = modelsOf(entry, hidden.Models)
		list = append(list, one)
	}
	return list
}

func byProvider[T any](items []T, providerOf func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		id := providerOf(item)
		groups[id] = append(groups[id], item)
	}
	return groups
}

func modelsOf(entry *catalog.Entry, hidden visibility.HiddenList) (models []model, listed bool) {
	routes, listed := entry.Known()
	for _, route := range routes {
		m := route.Model
		models = append(models, model{
			ID: route.ID, Name: m.DisplayName, Cost: modellist.CostOf(m.Cost).Label, Prices: modellist.PricesOf(m.Prices),
			ContextWindow: m.ContextWindow, MaxOutput: m.MaxOutputTokens, Unsupported: m.Unsupported,
			Adjustments: entry.Adjustments(m.ID), Hidden: hidden.Has(route.ID),
		})
	}
	return models, listed
}
