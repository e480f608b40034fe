package declare

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/redact"
	"github.com/xadapter/x-adapter/providers"
)

// Addition is a provider to add.
type Addition struct {
	Preset Preset
	// ID, BaseURL and Models replace the preset's, unless they are empty.
	ID, BaseURL string
	Models      []string
	// KeyFile is a file of the user's, which is neither copied nor ever removed.
	KeyFile string
	// AskKey is called at most once, when all else has been found valid.
	AskKey func() (string, error)
	NoTest bool
	// Log takes the provider's warnings.
	Log *slog.Logger
}

// Added is the result of Add.
type Added struct {
	Provider string `json:"provider"`
	Type     string `json:"type"`
	BaseURL  string `json:"baseUrl"`
	File     string `json:"file"`
	KeyFile  string `json:"keyFile,omitzero"`
	Tested   bool   `json:"tested"`
	// Models are the public IDs that the test found.
	Models []string `json:"models,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// Add tests a provider, and then appends its section and saves its key.
func Add(ctx context.Context, from config.Sources, add Addition) (*Added, error) {
	s, err := add.section()
	if err != nil {
		return nil, err
	}
	file, _, err := readForAdding(from, s)
	if err != nil {
		return nil, err
	}
	keys, err := add.keys()
	if err != nil {
		return nil, err
	}
	added := &Added{Provider: s.id, Type: s.typ, BaseURL: s.baseURL, File: file.path, Tested: !add.NoTest}

	trial := s
	trial.keys = keys
	trial.pricingURL = "" // it has no bearing on whether the provider works
	cfg, err := config.LoadText(from, []byte(trial.appendTo(file.text)))
	if err != nil {
		return nil, err
	}
	if err := add.try(ctx, cfg, added); err != nil {
		return nil, err
	}
	added.KeyFile, err = save(ctx, from, s, keys)
	if err != nil {
		return nil, err
	}
	if add.KeyFile != "" {
		added.KeyFile = config.ExpandPath(add.KeyFile, "")
	}
	return added, nil
}

func (add Addition) section() (section, error) {
	s := section{
		id:         strings.ToLower(cmp.Or(strings.TrimSpace(add.ID), add.Preset.Name)),
		typ:        add.Preset.Type,
		baseURL:    cmp.Or(strings.TrimSpace(add.BaseURL), add.Preset.BaseURL),
		pricingURL: add.Preset.PricingURL,
		models:     add.Preset.Models,
	}
	if len(add.Models) > 0 {
		s.models = nil
		for _, model := range add.Models {
			s.models = append(s.models, strings.TrimSpace(model))
		}
	}
	if slices.Contains(s.models, "") {
		return section{}, &providers.Error{Code: "invalid_usage", Message: "--models holds an empty ID", Hint: "write it as --models first,second"}
	}
	if add.KeyFile != "" {
		path := config.ExpandPath(add.KeyFile, "")
		if err := checkKeyFile(path); err != nil {
			return section{}, err
		}
		s.keyFile = fromHome(path)
	}
	return s, checkAddress(s.baseURL)
}

// checkAddress refuses a credential, since the address is printed, and saved in config.toml.
func checkAddress(baseURL string) error {
	address, err := url.Parse(baseURL)
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return &providers.Error{
			Code: "invalid_usage", Message: "the server's address is missing, or does not start with http:// or https://",
			Hint: "give it as in --base-url http://127.0.0.1:8000/v1",
		}
	}
	parameters := slices.Collect(maps.Keys(address.Query()))
	if address.User != nil || slices.ContainsFunc(parameters, redact.NamesSecret) {
		return &providers.Error{
			Code: "invalid_usage", Message: "the address holds a user name, a password or a key",
			Hint: "leave that out, since the key is asked for; if the server needs it there, declare the provider by hand",
		}
	}
	return nil
}

// readForAdding returns the file as it is, and the settings as they would be with the section.
func readForAdding(from config.Sources, s section) (*configFile, *config.Config, error) {
	current, err := config.Load(from)
	if err != nil {
		return nil, nil, err
	}
	if slices.Contains(current.ProviderIDs(), s.id) {
		return nil, nil, &providers.Error{
			Code: "provider_exists", Message: "there is a provider " + s.id + " already",
			Hint: "give this one another ID with --name; nothing was changed",
		}
	}
	file, err := readConfig(from.Path())
	if err != nil {
		return nil, nil, err
	}
	next, err := config.LoadText(from, []byte(s.appendTo(file.text)))
	return file, next, err
}

func (add Addition) keys() ([]string, error) {
	if add.KeyFile != "" || add.Preset.Key == KeyNone {
		return nil, nil
	}
	input, err := add.AskKey()
	if err != nil {
		return nil, err
	}
	keys, err := parseKeys(input)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 && add.Preset.Key == KeyRequired {
		return nil, &providers.Error{
			Code: "missing_api_key", Message: fmt.Sprintf("%s needs an API key", add.Preset.Name),
			Hint: "type it on a terminal, send it to standard input, or name its file with --key-file",
		}
	}
	return keys, nil
}

// save returns the key file that it made, if any. It reads the configuration again,
// since the user may have edited it while the key was asked for and tested.
func save(ctx context.Context, from config.Sources, s section, keys []string) (keyFile string, err error) {
	unlock, err := lock(ctx, from.Path())
	if err != nil {
		return "", err
	}
	defer unlock()
	file, cfg, err := readForAdding(from, s)
	if err != nil {
		return "", err
	}
	if len(keys) == 0 {
		return "", file.save(s.appendTo(file.text))
	}

	// The key goes first, since a running gateway reads the section at once.
	keyFile = newKeyFile(cfg, s.id)
	s.keyFile = fromHome(keyFile)
	if err := privatefile.Write(keyFile, []byte(strings.Join(keys, "\n")+"\n")); err != nil {
		return "", notSaved(keyFile, err)
	}
	if err := file.save(s.appendTo(file.text)); err != nil {
		_ = removeKeyFile(keyFile) // the first failure is the one to report
		return "", err
	}
	return keyFile, nil
}
