package install

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/deploy"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

var errNotOurs = errors.New("it does not run x-adapter")

// definition is what a unit or a plist says, and the data of their templates.
type definition struct {
	Command []string
	// Environment holds no secret: other users can read the files.
	Environment map[string]string
	// Address is invalid for a service without a socket, as the Node tool's is.
	Address     netip.AddrPort
	StopSeconds int
	LogDir      string
}

func (d definition) isNodeTool() bool { return slices.Contains(d.Command, "__daemon__") }

// sources is where the service gets its settings.
func (d definition) sources() config.Sources {
	from := config.Sources{Getenv: func(name string) string { return d.Environment[name] }}
	if i := slices.Index(d.Command, "--config"); i >= 0 && i+1 < len(d.Command) {
		from.File = d.Command[i+1]
	}
	return from
}

// runtimeDir is worked out as the service does it, since config.toml can move it after the install.
func (d definition) runtimeDir() string {
	if !d.isNodeTool() {
		if cfg, err := config.Salvage(d.sources()); err == nil {
			return cfg.RuntimeDir
		}
	}
	return config.ExpandPath("~/.x-adapter/runtime", "")
}

// fill renders the templates of the named files.
func (d definition) fill(names ...string) ([]string, error) {
	for _, text := range slices.Concat(d.Command, slices.Collect(maps.Values(d.Environment)), []string{d.LogDir}) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return nil, &providers.Error{
				Code: "service_path_unusable", Message: fmt.Sprintf("a service file cannot hold the path %q", text),
				Hint: "use a path in UTF-8, without control characters",
			}
		}
	}
	templates, err := template.New("").Funcs(template.FuncMap{"word": unitWord, "execStart": execStart}).ParseFS(deploy.Templates, "*.tmpl")
	if err != nil {
		return nil, err
	}
	var contents []string
	for _, name := range names {
		var content strings.Builder
		if err := templates.ExecuteTemplate(&content, name+".tmpl", d); err != nil {
			return nil, err
		}
		contents = append(contents, content.String())
	}
	return contents, nil
}
