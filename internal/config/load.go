package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/knadh/koanf/parsers/toml/v2"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	gotoml "github.com/pelletier/go-toml/v2"

	"github.com/xadapter/x-adapter/internal/textfile"
	"github.com/xadapter/x-adapter/providers"
)

// Sources says where settings come from.
type Sources struct {
	// File is the --config flag. Without it, <data>/config.toml is read if it exists.
	File string
	// Port is the --port flag, or zero.
	Port      int
	Getenv    func(string) string
	Factories []providers.Factory
	// DataDir replaces data_dir, unless it is empty. It does not move the file.
	DataDir string
}

// layer is the checked values of one source.
type layer struct {
	source string
	values *koanf.Koanf
}

// separator joins the elements of a key for koanf. A dot would split model names.
const separator = "\x1f"

// Load reads and checks the settings. Its error lists every problem that it found.
func Load(from Sources) (*Config, error) {
	data, err := readFile(from.Path(), from.File != "")
	if err != nil {
		return nil, err
	}
	return LoadText(from, data)
}

// LoadText is Load as if the file held data, which is UTF-8 without a byte order mark.
func LoadText(from Sources, data []byte) (*Config, error) {
	file, err := parseTOML(from.Path(), data)
	if err != nil {
		return nil, err
	}
	cfg, err := load(from, file)
	if err != nil {
		return nil, err
	}
	cfg.HasText = len(bytes.TrimSpace(data)) > 0
	return cfg, nil
}

func load(from Sources, file table) (*Config, error) {
	cfg := Defaults()
	if _, err := os.UserHomeDir(); err != nil && from.Getenv("X_ADAPTER_DATA_DIR") == "" {
		return nil, Invalid("the home directory is unknown", "set HOME or X_ADAPTER_DATA_DIR")
	}
	cfg.DataDir, cfg.File = from.dataDir(), from.Path()

	l := loader{cfg: cfg, factories: from.Factories, merged: koanf.New(separator)}
	for _, factory := range from.Factories {
		if factory.Implicit {
			cfg.Providers = append(cfg.Providers, Provider{ID: factory.Type, Factory: factory, Settings: factory.Defaults()})
		}
	}
	problems := []error{l.add(checker{source: cfg.File, dir: filepath.Dir(cfg.File)}, file)}
	cfg.Variables = Variables(from.Factories)
	for _, variable := range cfg.Variables {
		if value := variable.value(from.Getenv); value != "" {
			problems = append(problems, l.add(checker{source: variable.Name, unit: variable.Unit}, nest(variable.Key, value)))
		}
	}
	if from.Port != 0 {
		problems = append(problems, l.add(checker{source: "--port"}, nest("server.port", strconv.Itoa(from.Port))))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, summarize(err)
	}
	if err := l.decode(from.DataDir); err != nil {
		return nil, err
	}
	return cfg, nil
}

func (from Sources) dataDir() string {
	return ExpandPath(cmp.Or(strings.TrimSpace(from.Getenv("X_ADAPTER_DATA_DIR")), "~/.x-adapter"), "")
}

// Path returns the TOML file that Load reads.
func (from Sources) Path() string {
	if from.File != "" {
		return ExpandPath(from.File, "")
	}
	return filepath.Join(from.dataDir(), "config.toml")
}

func readFile(path string, required bool) ([]byte, error) {
	data, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(path); err == nil {
			return nil, Invalid(fmt.Sprintf("%s is a link to %s, which does not exist", path, target), "restore that file, or remove the link")
		}
		if !required {
			return nil, nil
		}
	}
	if err != nil {
		return nil, Invalid("cannot read the configuration: "+err.Error(), "")
	}
	return data, nil
}

func parseTOML(path string, data []byte) (table, error) {
	values, err := toml.Parser().Unmarshal(data)
	if err != nil {
		if syntax, ok := errors.AsType[*gotoml.DecodeError](err); ok {
			line, column := syntax.Position()
			path = fmt.Sprintf("%s:%d:%d", path, line, column)
		}
		return nil, Invalid(path+": "+strings.TrimPrefix(err.Error(), "toml: "), "the file must be TOML, saved as UTF-8, with text in straight quotes")
	}
	return values, nil
}

func nest(dotted string, value any) table {
	first, rest, nested := strings.Cut(dotted, ".")
	if nested {
		value = nest(rest, value)
	}
	return table{first: value}
}

// summarize turns several problems into one error, with a line for each.
func summarize(problems error) error {
	if lines := problems.Error(); strings.Contains(lines, "\n") {
		return Invalid(lines, "")
	}
	return providers.AsError(problems)
}

type loader struct {
	cfg       *Config
	factories []providers.Factory
	merged    *koanf.Koanf
}

func (l *loader) provider(id string) *Provider {
	if i := slices.IndexFunc(l.cfg.Providers, func(p Provider) bool { return p.ID == id }); i >= 0 {
		return &l.cfg.Providers[i]
	}
	return nil
}

// add checks one source and lays it over the earlier ones.
func (l *loader) add(c checker, given table) error {
	given, err := c.lowerKeys(nil, given)
	if err != nil {
		return err
	}
	declared, hasProviders := given["providers"]
	delete(given, "providers")
	fields := fieldsOf(reflect.TypeFor[Config]())
	fields["providers"] = field{} // checked below, but named in suggestions
	chainsErr := l.takeChains(c, given)
	checked, err := c.checkStruct(nil, fields, given)
	err = errors.Join(err, chainsErr)
	if hasProviders {
		var providersErr error
		checked["providers"], providersErr = l.checkProviders(c, declared)
		err = errors.Join(err, providersErr)
	}
	if err != nil {
		return err
	}
	values := koanf.New(separator)
	if err := values.Load(confmap.Provider(checked, ""), nil); err != nil {
		return err
	}
	l.cfg.layers = append(l.cfg.layers, layer{c.source, values})
	return l.merged.Merge(values)
}

func (l *loader) checkProviders(c checker, given any) (table, error) {
	checked, err := c.lowerKeys(key{"providers"}, given)
	if err != nil {
		return nil, Invalid(c.source+": providers must be tables with one name each", "write each as [providers.NAME]")
	}
	var problems []error
	for _, id := range slices.Sorted(maps.Keys(checked)) {
		checked[id], err = l.checkProvider(c, id, checked[id])
		problems = append(problems, err)
	}
	return checked, errors.Join(problems...)
}

var providerID = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

func (l *loader) checkProvider(c checker, id string, given any) (table, error) {
	at := key{"providers", id}
	if !providerID.MatchString(id) {
		return nil, c.invalid(at, "is not a usable name", "use letters, digits, - and _")
	}
	values, err := c.lowerKeys(at, given)
	if err != nil {
		return nil, err
	}
	typ, _ := values["type"].(string)
	typ = strings.ToLower(strings.TrimSpace(typ))
	delete(values, "type")

	provider := l.provider(id)
	if provider == nil {
		var types []string
		for _, factory := range l.factories {
			if factory.Implicit {
				continue
			}
			types = append(types, strconv.Quote(factory.Type))
			if factory.Type == typ {
				l.cfg.Providers = append(l.cfg.Providers, Provider{ID: id, Factory: factory, Settings: factory.Defaults(), Common: defaultCommon()})
			}
		}
		provider = l.provider(id)
		if provider == nil {
			return nil, c.invalid(at.with("type"), "must be "+strings.Join(types, " or "), "")
		}
	} else if typ != "" && typ != id {
		return nil, c.invalid(at, "is the name of a built-in provider", "give yours another name")
	}
	fields := map[string]field{}
	for _, settings := range provider.structs() {
		maps.Copy(fields, fieldsOf(reflect.TypeOf(settings).Elem()))
	}
	return c.checkStruct(at, fields, values)
}

// defaultsAdapter is implemented by settings in which one key's default depends on another key.
type defaultsAdapter interface {
	AdaptDefaults(isSet func(key string) bool)
}

// decode fills the settings structs, and checks what no single key shows.
func (l *loader) decode(fixedDataDir string) error {
	cfg, conf := l.cfg, koanf.UnmarshalConf{Tag: "setting"}
	dataDir := cfg.DataDir
	if err := l.merged.UnmarshalWithConf("", cfg, conf); err != nil {
		return fmt.Errorf("decode settings: %w", err)
	}
	for _, provider := range cfg.Providers {
		for _, settings := range provider.structs() {
			if err := l.merged.UnmarshalWithConf("providers"+separator+provider.ID, settings, conf); err != nil {
				return fmt.Errorf("decode settings of %s: %w", provider.ID, err)
			}
		}
		if settings, ok := provider.Settings.(defaultsAdapter); ok {
			settings.AdaptDefaults(func(name string) bool {
				return l.merged.Exists("providers" + separator + provider.ID + separator + name)
			})
		}
	}
	cfg.DataDir = cmp.Or(fixedDataDir, cfg.DataDir, dataDir)
	cfg.RuntimeDir = cmp.Or(cfg.RuntimeDir, filepath.Join(cfg.DataDir, "runtime"))
	cfg.VisibilityFile = cmp.Or(cfg.VisibilityFile, filepath.Join(cfg.DataDir, "config.json"))
	cfg.Log.File = cmp.Or(cfg.Log.File, filepath.Join(cfg.LogDir(), "x-adapter.jsonl"))

	if cfg.Server.Port < 1 || cfg.Server.Port > 65535 {
		return Invalid(cfg.Source("server", "port")+": server.port must be from 1 to 65535", "")
	}
	if err := cfg.checkAllowed(); err != nil {
		return err
	}
	for name, target := range cfg.Aliases {
		if target == "" {
			return Invalid(fmt.Sprintf("%s: %s is empty", cfg.File, key{"aliases", name}), "give it a model ID")
		}
	}
	return cfg.checkChains()
}

// Source names where a setting got its value: a flag, a variable, the file, or "default".
func (c *Config) Source(path ...string) string {
	for _, l := range slices.Backward(c.layers) {
		if l.values.Exists(strings.Join(path, separator)) {
			return l.source
		}
	}
	return "default"
}
