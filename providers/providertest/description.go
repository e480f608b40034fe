package providertest

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

func checkDescription(s *suite) error {
	return s.try("in Describe", func(tr *trial) error {
		d := tr.Provider.Describe()
		first := snapshot(d)
		if err := providers.Verify(tr.Provider); err != nil {
			return err
		}
		if link, err := url.Parse(d.DocURL); err != nil || link.Host == "" || link.Scheme != "https" && link.Scheme != "http" {
			return fmt.Errorf("DocURL is %q, which is no link", d.DocURL)
		}
		if d.CredentialHint == "" {
			return errors.New("CredentialHint is empty")
		}
		for i, realm := range d.Realms {
			if realm == "" || slices.Contains(d.Realms[:i], realm) {
				return fmt.Errorf("the realm %q is empty, or listed twice", realm)
			}
		}
		if tr.upstream.requests.Load() > 0 {
			return errors.New("the upstream was called, though nothing was asked of it")
		}
		if _, err := tr.model(); err != nil {
			return err
		}
		if later := snapshot(tr.Provider.Describe()); later != first {
			return fmt.Errorf("the answer changed from %s to %s", first, later)
		}
		return nil
	})
}

func checkModels(s *suite) error {
	return s.try("in Models", func(tr *trial) error {
		var all []string
		for _, realm := range tr.realms() {
			ids, err := tr.modelIDs(providers.CatalogQuery{Realm: realm})
			if err != nil {
				return err
			}
			again, err := tr.modelIDs(providers.CatalogQuery{Realm: realm, Refresh: true})
			if err != nil {
				return err
			}
			if !slices.Equal(ids, again) {
				return fmt.Errorf("the IDs changed from %q to %q", ids, again)
			}
			for _, id := range ids {
				if id == "" || slices.Contains(all, id) {
					return fmt.Errorf("the ID %q is empty, or listed twice", id)
				}
				if realm != "" && !strings.HasPrefix(id, realm+"-") {
					return fmt.Errorf("the ID %q does not start with its realm, %q", id, realm+"-")
				}
				all = append(all, id)
			}
		}
		return nil
	})
}

func (tr *trial) modelIDs(query providers.CatalogQuery) (ids []string, err error) {
	catalog, err := tr.Provider.Models(tr.ctx, query)
	if err != nil {
		return nil, fmt.Errorf("the realm %q failed: %w", query.Realm, err)
	}
	if len(catalog.Models) == 0 {
		return nil, fmt.Errorf("the realm %q has an empty list, where an error would say why", query.Realm)
	}
	for _, model := range catalog.Models {
		if cost := model.Cost; cost.Multiplier != nil && (*cost.Multiplier < 0 || cost.Source == "") {
			return nil, fmt.Errorf("the cost of %s is negative, or has no Source", model.ID)
		}
		ids = append(ids, model.ID)
	}
	slices.Sort(ids)
	return ids, nil
}
