package declare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// Removed is the result of Remove.
type Removed struct {
	Provider string `json:"provider"`
	File     string `json:"file"`
	// KeyFile is the one that was removed with it, if any.
	KeyFile string   `json:"keyFile,omitzero"`
	Notes   []string `json:"notes,omitempty"`
}

// Remove takes out a provider's section, and a key file that Add made and nothing else uses.
// The section may have errors, but what is left must be valid.
func Remove(ctx context.Context, from config.Sources, id string) (*Removed, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	if _, _, err := readForRemoving(from, id); err != nil { // before the lock, which creates the directory
		return nil, err
	}
	unlock, err := lock(ctx, from.Path())
	if err != nil {
		return nil, err
	}
	defer unlock()
	file, keyFile, err := readForRemoving(from, id)
	if err != nil {
		return nil, err
	}
	text := withoutProvider(file.text, id)
	cfg, err := config.LoadText(from, []byte(text))
	if err != nil {
		return nil, err
	}
	if err := file.save(text); err != nil {
		return nil, err
	}

	removed := &Removed{Provider: id, File: file.path}
	if keyFile == "" || isInUse(cfg, keyFile) {
		return removed, nil
	}
	if !isOwnKeyFile(cfg, keyFile) {
		removed.Notes = append(removed.Notes, "Your key file "+keyFile+" is still there.")
		return removed, nil
	}
	switch err := removeKeyFile(keyFile); {
	case err == nil:
		removed.KeyFile = keyFile
	case !errors.Is(err, fs.ErrNotExist):
		removed.Notes = append(removed.Notes, fmt.Sprintf("Delete its key file yourself: %v", err))
	}
	return removed, nil
}

// table is a TOML table whose keys have not been checked.
type table = map[string]any

// member returns a value of t, or the zero value if it is missing or of another type.
func member[T any](t table, name string) (value T) {
	for written, found := range t {
		if isNamed(written, name) {
			value, _ = found.(T)
		}
	}
	return value
}

// readForRemoving returns the file, and the provider's api_key_file, unless the provider cannot go.
func readForRemoving(from config.Sources, id string) (file *configFile, keyFile string, err error) {
	var ids []string
	for _, factory := range from.Factories {
		if factory.Implicit {
			ids = append(ids, factory.Type)
		}
	}
	if slices.Contains(ids, id) {
		return nil, "", &providers.Error{Code: "provider_built_in", Message: id + " is built in", Hint: "to hide its models, run: x-adapter provider hide " + id}
	}
	file, err = readConfig(from.Path())
	if err != nil {
		return nil, "", err
	}
	var settings table
	if toml.Unmarshal([]byte(file.text), &settings) != nil {
		_, err := config.LoadText(from, []byte(file.text)) // it words the error, with the line
		return nil, "", err
	}
	declared := member[table](settings, "providers")
	for name := range declared {
		ids = append(ids, strings.ToLower(strings.TrimSpace(name)))
	}
	if !slices.Contains(ids, id) {
		return nil, "", &providers.Error{Code: "provider_not_found", Message: fmt.Sprintf("%s declares no provider %q", file.path, id), Hint: "see: x-adapter provider list"}
	}
	if keys := keysThatName(settings, id, ids); len(keys) > 0 {
		return nil, "", &providers.Error{
			Code: "provider_in_use", Message: fmt.Sprintf("%s names a model of %s in %s", file.path, id, strings.Join(keys, ", ")),
			Hint: "take it out there first; nothing was changed",
		}
	}
	if written := strings.TrimSpace(member[string](member[table](declared, id), "api_key_file")); written != "" {
		keyFile = config.ExpandPath(written, filepath.Dir(file.path))
	}
	return file, keyFile, nil
}

// keysThatName returns default_model, and the aliases and chains, that lead to a model of the provider id.
func keysThatName(settings table, id string, ids []string) (keys []string) {
	isItsModel := func(value any) bool {
		model, _ := value.(string)
		return OwnerOf(strings.TrimSpace(model), ids) == id
	}
	aliases := member[table](settings, "aliases")
	defaultModel := member[string](settings, "default_model")
	if _, isAlias := aliases[defaultModel]; !isAlias && isItsModel(defaultModel) {
		keys = append(keys, "default_model")
	}
	for _, name := range slices.Sorted(maps.Keys(aliases)) {
		chain, _ := aliases[name].([]any)
		if isItsModel(aliases[name]) || slices.ContainsFunc(chain, isItsModel) {
			keys = append(keys, "aliases."+tomlKey(name))
		}
	}
	return keys
}

// OwnerOf returns the longest of the providers' ids that is the prefix of a model's ID, or "".
func OwnerOf(model string, ids []string) (owner string) {
	for _, id := range ids {
		if strings.HasPrefix(model, id+"-") && len(id) > len(owner) {
			owner = id
		}
	}
	return owner
}
