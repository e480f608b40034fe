package install

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/daemon"
)

const (
	portVariable       = "X_ADAPTER_PORT"
	dataDirVariable    = "X_ADAPTER_DATA_DIR"
	runtimeDirVariable = "X_ADAPTER_RUNTIME_DIR"
)

// Plan is a service that is ready to be installed or written out.
type Plan struct {
	// Config is the settings as the service will see them, without most of the shell's variables.
	Config *config.Config

	platform   *Platform
	definition definition
	contents   []string
	warnings   []string
}

// Plan works out the service that runs executable with the settings of this shell. It changes nothing.
func (p *Platform) Plan(executable string, shell config.Sources) (*Plan, error) {
	d := definition{Command: []string{executable, "serve"}, Environment: carriedOver(shell)}
	if shell.File != "" {
		d.Command = append(d.Command, "--config", shell.Path())
	}
	serviceSources := d.sources()
	serviceSources.Factories = shell.Factories
	cfg, err := config.Load(serviceSources)
	if err != nil {
		return nil, err
	}

	// Clients still point at the port that an earlier install was given, so it stays
	// until something names another.
	earlier, parseErr := p.parse(p.path())
	wasInstalled := parseErr == nil
	pinned := earlier.Environment[portVariable]
	if cfg.Source("server", "port") == "default" && pinned != "" && pinned != strconv.Itoa(cfg.Server.Port) {
		d.Environment[portVariable] = pinned
		cfg, err = config.Load(serviceSources) // it reads d.Environment, and so sees the port
		if err != nil {
			return nil, config.Invalid(fmt.Sprintf("%s records the port %q", p.path(), pinned), "give one with --port")
		}
	}

	d.Address, err = netip.ParseAddrPort(cfg.Server.Address())
	if err != nil {
		return nil, err
	}
	d.StopSeconds = int(math.Ceil(cfg.StopTimeout().Seconds()))
	d.LogDir = cfg.LogDir()
	plan := &Plan{Config: cfg, platform: p, definition: d, warnings: unseenVariables(shell.Getenv, cfg)}
	plan.warnings = append(p.caveats(executable, cfg), plan.warnings...)
	if wasInstalled {
		plan.warnings = append(differences(earlier, d), plan.warnings...)
	}
	plan.contents, err = p.render(d)
	return plan, err
}

// caveats names what will not work as the user may expect.
func (p *Platform) caveats(executable string, cfg *config.Config) (warnings []string) {
	if inPnpmVersion(executable) {
		warnings = append(warnings, "pnpm has no link to "+executable+" that survives an upgrade; run install-service again after each one")
	}
	if p.kind() == "launchd" && cfg.Server.DrainTimeout > daemon.LaunchdMaxDrain {
		warnings = append(warnings, fmt.Sprintf("under launchd, running requests get %v at shutdown, not all of server.drain_timeout", daemon.LaunchdMaxDrain))
	}
	return warnings
}

// carriedOver returns the shell's variables that the service gets. They say where
// the gateway is, so without them no command of this shell would find it.
func carriedOver(shell config.Sources) map[string]string {
	environment := map[string]string{}
	for _, name := range []string{dataDirVariable, runtimeDirVariable} {
		if dir := strings.TrimSpace(shell.Getenv(name)); dir != "" {
			environment[name] = config.ExpandPath(dir, "")
		}
	}
	if shell.Port != 0 {
		environment[portVariable] = strconv.Itoa(shell.Port)
	} else if port := strings.TrimSpace(shell.Getenv(portVariable)); port != "" {
		environment[portVariable] = port
	}
	return environment
}

// unseenVariables names each variable that works in the shell and will not in the service. It never shows a value.
func unseenVariables(getenv func(string) string, cfg *config.Config) (warnings []string) {
	variables := slices.Clone(cfg.Variables)
	for _, network := range []struct{ key, names string }{
		{"network.proxy", "HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy"},
		{"network.no_proxy", "NO_PROXY no_proxy"},
		{"network.ca_file", "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS"},
	} {
		for name := range strings.FieldsSeq(network.names) {
			variables = append(variables, config.Variable{Name: name, Key: network.key})
		}
	}
	noTokenWarning := ""
	for _, v := range variables {
		isSet := strings.TrimSpace(getenv(v.Name)) != ""
		isCarriedOver := v.Name == portVariable || v.Name == dataDirVariable || v.Name == runtimeDirVariable
		if !isSet || isCarriedOver {
			continue
		}
		switch {
		case v.Key == "server.client_token" && cfg.Server.ClientToken == "":
			noTokenWarning = fmt.Sprintf("THE SERVICE ASKS FOR NO TOKEN: it does not see %s, so every user of this machine can use your accounts; set %s in %s", v.Name, v.Key, cfg.File)
		case cfg.Source(strings.Split(v.Key, ".")...) == cfg.File:
			warnings = append(warnings, fmt.Sprintf("the service does not see %s; it uses %s from %s", v.Name, v.Key, cfg.File))
		default:
			warnings = append(warnings, fmt.Sprintf("the service does not see %s; set %s in %s", v.Name, v.Key, cfg.File))
		}
	}
	if noTokenWarning != "" {
		warnings = append(warnings, noTokenWarning) // last, where it is seen
	}
	return warnings
}

// differences points out what an install from another shell changes, perhaps by accident.
func differences(earlier, next definition) (warnings []string) {
	if was, is := earlier.port(), next.port(); was != is {
		warnings = append(warnings, fmt.Sprintf("the port changes from %d to %d; point your clients at it", was, is))
	}
	if was, is := earlier.sources().Path(), next.sources().Path(); was != is {
		warnings = append(warnings, fmt.Sprintf("the configuration changes from %s to %s", was, is))
	}
	return warnings
}

func (d definition) port() int {
	recorded, _ := strconv.Atoi(d.Environment[portVariable]) // unset: the default
	return cmp.Or(int(d.Address.Port()), recorded, config.Defaults().Server.Port)
}
