package jobs

import (
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// Listing is what each provider can do, its state and that of its keys.
type Listing struct {
	Providers []Summary `json:"providers"`
}

// Summary is one provider. One that is a single account has no keys.
type Summary struct {
	Provider     string        `json:"provider"`
	Type         string        `json:"type"`
	DisplayName  string        `json:"displayName"`
	Capabilities []Support     `json:"capabilities"`
	Keys         []keypool.Key `json:"keys"`
	State        catalog.State `json:"state,omitzero"`
	Realms       []RealmState  `json:"realms,omitempty"`
}

// RealmState is the state of one realm of a provider.
type RealmState struct {
	Realm string        `json:"realm"`
	State catalog.State `json:"state"`
}

// Support says whether a capability is on, or else why not.
type Support struct {
	Name      providers.Capability `json:"name"`
	Supported bool                 `json:"supported"`
	Reason    string               `json:"reason,omitzero"`
}

// List calls no upstream.
func List(set *catalog.Set) *Listing {
	var listing Listing
	statuses := set.Statuses()
	for i, declared := range set.Config.Providers {
		entry := set.Entry(declared.ID)
		summary := Summary{Provider: entry.ID, Type: declared.Factory.Type, DisplayName: entry.Description.Name}
		for _, capability := range providers.Capabilities() {
			summary.Capabilities = append(summary.Capabilities, Support{capability, can(entry, capability), entry.Description.Off[capability]})
		}
		summary.Keys = entry.ExplainKeys()
		summary.State = statuses[i].State
		for _, realm := range statuses[i].Realms {
			summary.Realms = append(summary.Realms, RealmState{realm.Realm, realm.State})
		}
		listing.Providers = append(listing.Providers, summary)
	}
	return &listing
}

func can(entry *catalog.Entry, capability providers.Capability) bool {
	return entry.Description.Off[capability] == ""
}
