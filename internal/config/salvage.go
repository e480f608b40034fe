package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/knadh/koanf/parsers/toml/v2"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	gotoml "github.com/pelletier/go-toml/v2"

	"github.com/xadapter/x-adapter/internal/textfile"
)

// maxSkippedLines bounds the work on a file that is not TOML at all.
const maxSkippedLines = 20

// Salvage is for when Load has failed. It returns the settings that say where the
// gateway listens, with which token, and where it keeps its files, from whichever of
// those keys are valid. It fails only for a problem outside the file.
func Salvage(from Sources) (*Config, error) {
	cfg, err := load(from, table{})
	if err != nil {
		return nil, err
	}
	wanted := []string{"data_dir", "runtime_dir", "log.file", "server.host", "server.port", "server.client_token"}
	given := koanf.New(".")
	kept := koanf.New(".")
	_ = given.Load(confmap.Provider(readValidLines(from.Path()), ""), nil) // a map cannot fail to load
	for _, name := range given.Keys() {
		if !slices.Contains(wanted, strings.ToLower(name)) {
			continue
		}
		trial := kept.Copy()
		_ = trial.Set(strings.ToLower(name), given.Get(name)) // likewise
		if better, err := load(from, trial.Raw()); err == nil {
			cfg = better
			kept = trial
		}
	}
	return cfg, nil
}

// readValidLines parses a file without the lines that have a syntax error.
func readValidLines(path string) table {
	data, _ := textfile.Read(path) // unreadable: nothing to salvage
	lines := slices.Collect(bytes.Lines(data))
	for range maxSkippedLines {
		values, err := toml.Parser().Unmarshal(bytes.Join(lines, nil))
		if err == nil {
			return values
		}
		syntax, ok := errors.AsType[*gotoml.DecodeError](err)
		if !ok || len(lines) == 0 {
			break
		}
		number, _ := syntax.Position()
		bad := min(max(number, 1), len(lines)) - 1
		if bytes.HasPrefix(bytes.TrimSpace(lines[bad]), []byte("[")) {
			// Without a header, its keys would join the table above, where data_dir means something else.
			lines[bad] = fmt.Appendf(nil, "[skipped-%d]\n", bad)
		} else {
			lines = slices.Delete(lines, bad, bad+1)
		}
	}
	return table{}
}
