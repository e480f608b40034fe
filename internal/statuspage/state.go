package statuspage

import (
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/internal/visibility"
	"github.com/xadapter/x-adapter/providers"
)

// State is all that the page shows. types.d.ts describes it to the script.
type State struct {
	Version   string     `json:"version"`
	StartedAt time.Time  `json:"startedAt"`
	Now       time.Time  `json:"now"`
	Warnings  []string   `json:"warnings"`
	Providers []provider `json:"providers"`
	Requests  []Request  `json:"requests"`
	Minutes   []minute   `json:"minutes"`
}

type provider struct {
	ID           string           `json:"id"`
	Name         string           `json:"name"`
	Type         string           `json:"type"`
	Hidden       bool             `json:"hidden"`
	Error        *catalog.Problem `json:"error"`
	Realms       []realm          `json:"realms"`
	Keys         []keypool.Key    `json:"keys"`
	Capabilities []jobs.Support   `json:"capabilities"`
	Jobs         []jobs.JobStatus `json:"jobs"`
	// Listed is false until the provider has sent a model list.
	Listed bool    `json:"listed"`
	Models []model `json:"models"`
}

// realm has no name if it is the provider's only one.
type realm struct {
	Name       string    `json:"name"`
	Configured bool      `json:"configured"`
	Up         bool      `json:"up"`
	Expires    time.Time `json:"expires,omitzero"`
}

type model struct {
	ID            string `json:"id"`
	Name          string `json:"name"`
	Cost          string `json:"cost"`
	ContextWindow int    `json:"contextWindow,omitzero"`
	MaxOutput     int    `json:"maxOutput,omitzero"`
	Unsupported   string `json:"unsupported,omitzero"`
	Hidden        bool   `json:"hidden"`
}

// State reports what is known now, and calls no upstream.
func (p *Page) State(set *catalog.Set) State {
	state := State{Version: version.Number, StartedAt: p.began, Now: time.Now()}
	state.Requests, state.Minutes = p.activity.read(state.Now)

	config := p.config()
	if config.Error != nil {
		state.Warnings = append(state.Warnings, "The configuration was refused, and the last good settings stay in force: "+config.Error.Message)
	}
	state.Warnings = append(state.Warnings, config.Pending...)
	hidden, err := visibility.Read(set.Config.VisibilityFile)
	if err != nil {
		state.Warnings = append(state.Warnings, "No model is hidden: "+providers.AsError(err).Error())
	}

	statuses, health, allJobs := set.Statuses(), set.Health(), p.keeper.Jobs(set)
	for _, summary := range jobs.List(set).Providers {
		id := summary.Provider
		one := provider{
			ID: id, Name: summary.DisplayName, Type: summary.Type, Hidden: hidden.Providers.Has(id),
			Keys: summary.Keys, Capabilities: summary.Capabilities,
			Error: statuses[slices.IndexFunc(statuses, func(s catalog.Status) bool { return s.Provider == id })].LastError,
			Jobs:  slices.DeleteFunc(slices.Clone(allJobs), func(j jobs.JobStatus) bool { return j.Provider != id }),
		}
		for _, h := range health {
			if h.Provider == id {
				one.Realms = append(one.Realms, realm{h.Realm, h.Configured, h.Up, h.Expires})
			}
		}
		routes, listed := set.Entry(id).Known()
		one.Listed = listed
		for _, route := range routes {
			m := route.Model
			one.Models = append(one.Models, model{
				ID: route.ID, Name: m.DisplayName, Cost: modellist.CostOf(m.Cost).Label, ContextWindow: m.ContextWindow,
				MaxOutput: m.MaxOutputTokens, Unsupported: m.Unsupported, Hidden: hidden.Models.Has(route.ID),
			})
		}
		state.Providers = append(state.Providers, one)
	}
	return state
}
