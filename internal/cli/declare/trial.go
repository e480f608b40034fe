package declare

import (
	"context"
	"errors"
	"strings"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// try opens the providers of cfg, as a gateway would, and tests the new one. It writes no file.
func (add Addition) try(ctx context.Context, cfg *config.Config, added *Added) error {
	host := catalog.Host{Log: add.Log, Transient: true, ReadOnly: true}
	defer host.Close()
	set, err := host.Open(cfg)
	if err != nil {
		return err
	}
	defer set.Close()
	if add.NoTest {
		return nil
	}
	entry := set.Entry(added.Provider)
	err = test(ctx, entry, added)
	if ctx.Err() != nil {
		return &providers.Error{Code: "interrupted", Message: "the test was interrupted", Hint: "nothing was changed", Err: ctx.Err()}
	}
	if err != nil {
		return add.withRemedy(err, added.BaseURL, len(entry.Description.Keys) > 0)
	}
	return nil
}

// test asks the provider itself, so that what is stored about an earlier use of a key plays no part.
func test(ctx context.Context, entry *catalog.Entry, added *Added) error {
	caveat, err := validateKeys(ctx, entry)
	if err != nil {
		return err
	}
	if caveat != "" {
		added.Notes = append(added.Notes, "It is not known yet whether it answers: "+caveat+". To find out, run: x-adapter doctor --chat")
	}
	listed, err := entry.Provider.Models(ctx, providers.CatalogQuery{ReadOnly: true})
	for _, model := range listed.Models {
		if model.Unsupported == "" {
			added.Models = append(added.Models, entry.ID+"-"+model.ID)
		}
	}
	return err
}

// validateKeys tries each key. caveat says why their passing proves nothing.
func validateKeys(ctx context.Context, entry *catalog.Entry) (caveat string, err error) {
	validator, ok := entry.Provider.(providers.Validator)
	if !ok {
		return "its type has no test", nil
	}
	for key := range max(len(entry.Description.Keys), 1) {
		err := validator.Validate(ctx, key)
		if failure, ok := errors.AsType[*providers.Error](err); ok && failure.Kind == providers.KindUnsupported {
			return "the test is " + failure.Message, nil
		}
		if err != nil {
			return "", err
		}
	}
	return entry.KeyTestCaveat(ctx), nil
}

// withRemedy replaces the provider's own hint, which names settings of a section that does not exist yet.
func (add Addition) withRemedy(err error, baseURL string, hasKey bool) error {
	failure := *providers.AsError(err)
	switch {
	case failure.Kind == providers.KindAuth && !hasKey && add.Preset.Key == KeyNone:
		failure.Hint = "it needs a key: give one with --key-file"
	case failure.Kind == providers.KindAuth && !hasKey:
		failure.Hint = "it needs a key, and none was given"
	case failure.Kind == providers.KindAuth, failure.Kind == providers.KindForbidden:
		failure.Hint = "check that the key is one for " + baseURL + " (`x-adapter provider add` lists each vendor's addresses)"
	case failure.Kind == providers.KindNetwork && strings.HasPrefix(baseURL, "https:"):
		failure.Hint = "check that " + baseURL + " can be reached; behind a proxy, set network.proxy"
	case failure.Kind == providers.KindNetwork, failure.Kind == providers.KindTimeout:
		failure.Hint = "check that a server runs at " + baseURL + " and can be reached, or give another address with --base-url"
	case failure.Kind == providers.KindQuota, failure.Kind == providers.KindRateLimit:
		failure.Hint = "check the account's balance and limits"
	case failure.Code == "provider_discovery_failed":
		failure.Hint = "download or load a model there, or name its models with --models"
	default:
		failure.Hint = "check that " + baseURL + " is the server's API, which usually ends in /v1; if it lists no models, name them with --models"
	}
	// The command is named for the sake of setup, which has none of these flags.
	failure.Hint += "; nothing was changed, and `x-adapter provider add` with --no-test adds it anyway"
	return &failure
}
