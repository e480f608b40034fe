package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestFilesKeepTextAsText(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, a *account) {
		for _, odd := range []string{"a b", `%h %% $HOME ${USER} $$`, `{{Name}} {{`, `"it's" \n\`, "<a&b> ]]> 工具 ; #"} {
			a.self = filepath.Join(a.home, odd, "x-adapter")
			a.shell.File = a.write(filepath.Join(odd, "settings"), "")
			a.variables[runtimeDirVariable] = "~/" + odd
			got := a.writeInPlace()
			if want := []string{a.self, "serve", "--config", a.shell.File}; !slices.Equal(got.Command[len(got.Command)-len(want):], want) {
				t.Errorf("command = %q, want it to end in %q", got.Command, want)
			}
			if a.find(filepath.Join(a.home, odd)) == nil {
				t.Errorf("the runtime directory %q is lost in %q", odd, got.Environment)
			}
		}
		_, err := a.Plan("/bin/a\nb", a.shell)
		wantError(t, err, "service_path_unusable")
	})
}

func TestPort(t *testing.T) {
	for _, c := range []struct {
		name                           string
		flag, variable, file, recorded int
		want                           uint16
		pinned                         bool
	}{
		{name: "default", want: 10100},
		{name: "flag", flag: 1, variable: 2, file: 3, recorded: 4, want: 1, pinned: true},
		{name: "variable", variable: 2, file: 3, recorded: 4, want: 2, pinned: true},
		{name: "file", file: 3, recorded: 4, want: 3},
		{name: "recorded", recorded: 4, want: 4, pinned: true},
		{name: "recorded default", recorded: 10100, want: 10100},
	} {
		t.Run(c.name, func(t *testing.T) {
			onBothPlatforms(t, func(t *testing.T, a *account) {
				a.shell.Port = c.flag
				if c.variable != 0 {
					a.variables[portVariable] = fmt.Sprint(c.variable)
				}
				if c.file != 0 {
					a.write(".x-adapter/config.toml", fmt.Sprintf("[server]\nport = %d\n", c.file))
				}
				if c.recorded != 0 {
					a.writeNodeService(c.recorded)
				}
				if warnings, moves := a.plan().warnings, c.recorded != 0 && c.recorded != int(c.want); moves != (len(warnings) == 1) {
					t.Errorf("warnings = %q, want one only if the port changes", warnings)
				}
				got := a.writeInPlace()
				if _, pinned := got.Environment[portVariable]; got.Address.Port() != c.want || pinned != c.pinned {
					t.Errorf("address = %v with %v, want port %d, pinned %v", got.Address, got.Environment, c.want, c.pinned)
				}
			})
		})
	}
}

func TestVariablesLeftBehindAreNamedAndNeverShown(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, a *account) {
		const value = "FAKE-secret"
		a.variables = map[string]string{
			"X_ADAPTER_CLIENT_TOKEN": value, "X_ADAPTER_DEFAULT_MODEL": value, "https_proxy": value, "SSL_CERT_FILE": value,
			"X_ADAPTER_HOST": "::1", "X_ADAPTER_MAX_TOOLS": " ", dataDirVariable: "~/data",
		}
		file := filepath.Join(a.home, "data/config.toml")
		plan := a.plan()
		if want := []string{
			"the service does not see X_ADAPTER_DEFAULT_MODEL; set default_model in " + file,
			"the service does not see X_ADAPTER_HOST; set server.host in " + file,
			"the service does not see https_proxy; set network.proxy in " + file,
			"the service does not see SSL_CERT_FILE; set network.ca_file in " + file,
			"THE SERVICE ASKS FOR NO TOKEN: it does not see X_ADAPTER_CLIENT_TOKEN, so every user of this machine can use your accounts; set server.client_token in " + file,
		}; !reflect.DeepEqual(plan.warnings, want) {
			t.Errorf("warnings =\n%s", strings.Join(plan.warnings, "\n"))
		}
		if files := strings.Join(plan.contents, ""); strings.Contains(files, value) || strings.Contains(files, "::1") {
			t.Errorf("a variable that does not carry over is in:\n%s", files)
		}

		a.write(file, "[server]\nclient_token = 'FAKE-other'\n")
		warnings := strings.Join(a.plan().warnings, "\n")
		if wantAll(t, warnings, "it uses server.client_token from"); strings.Contains(warnings, "NO TOKEN") {
			t.Errorf("a service with a token is called open:\n%s", warnings)
		}
	})
}

func TestFind(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, a *account) {
		usual, moved := a.runtimeDir(), filepath.Join(a.home, "moved")
		want := func(when, dir string) {
			t.Helper()
			for _, asked := range []string{usual, moved} {
				if got := a.find(asked) != nil; got != (asked == dir) {
					t.Errorf("%s, found = %v for %s", when, got, asked)
				}
			}
		}
		want("with no file", "")
		a.write(a.path(), "")
		want("with an empty file", "")
		a.writeInPlace()
		want("once installed", usual)
		a.write(".x-adapter/config.toml", "runtime_dir = '~/moved'\nprot = 1\n")
		want("after an edit", moved)
		a.writeNodeService(10100)
		want("with the Node tool's file", usual)
	})
}

func TestWithoutAManager(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, a *account) {
		a.write("bin/systemctl", "#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n")
		_, err := a.plan().Install(t.Context())
		wantError(t, err, "no_service_manager", "x-adapter start")
		if _, err := os.Stat(a.path()); err == nil {
			t.Error("a failed install has left its file")
		}

		a.writeInPlace()
		installed := a.find(a.runtimeDir())
		_, err = installed.Active(t.Context())
		for _, err := range []error{err, installed.Start(t.Context()), installed.Stop(t.Context())} {
			if !errors.Is(err, ErrNoManager) {
				t.Errorf("error = %v, want ErrNoManager", err)
			}
		}
		result, err := a.Uninstall(t.Context(), "")
		check(t, err)
		wantAll(t, strings.Join(result.Warnings, "\n"), "x-adapter start")
		if left, _ := os.ReadDir(filepath.Dir(a.path())); !result.Removed || len(left) > 0 {
			t.Errorf("Uninstall = %+v, and left %v", result, left)
		}
	})
}

func TestUninstallSparesAnUnrelatedFile(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, a *account) {
		for _, content := range []string{"my notes", "[Service]\nExecStart=/usr/bin/ollama serve\n"} {
			other := a.write("other.service", content)
			_, err := a.Uninstall(t.Context(), other)
			wantError(t, err, "not_a_service_file")
			_, err = os.Stat(other)
			check(t, err)
		}
	})
}

func TestLingering(t *testing.T) {
	for _, c := range []struct {
		name, loginctl string
		asks, warns    bool
	}{
		{"on already", `echo Linger=yes`, false, false},
		{"granted", `echo Linger=no`, true, false},
		{"refused", `echo Access denied >&2; exit 1`, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newAccount(t, "linux")
			a.write("bin/loginctl", "#!/bin/sh\n"+c.loginctl+"\n")
			err := a.keepAfterLogout(t.Context())
			if asked := len(a.programs.changes) > 0; asked != c.asks || (err != nil) != c.warns {
				t.Errorf("ran %q with the result %v", a.programs.changes, err)
			}
		})
	}
}

func TestStablePath(t *testing.T) {
	a := newAccount(t, "linux")
	inCellar := a.write("Cellar/x-adapter/1.0/bin/x-adapter", "")
	a.link("../Cellar/x-adapter/1.0", "opt/x-adapter")
	onPath, inOpt := a.link(inCellar, "bin/x-adapter"), filepath.Join(a.home, "opt/x-adapter/bin/x-adapter")
	plain := a.write("tools/x-adapter", "")
	for _, c := range []struct{ typed, running, want string }{
		{"x-adapter", inCellar, onPath},
		{inCellar, inCellar, inOpt},
		{"x-adapter", plain, plain}, // the one on PATH is another
		{a.link(plain, "fnm_multishells/1_2/x-adapter"), plain, plain},
	} {
		if got, err := stablePath(c.typed, c.running); got != c.want || err != nil {
			t.Errorf("stablePath(%q, %q) = %q, %v, want %q", c.typed, c.running, got, err, c.want)
		}
	}
	for _, dir := range []string{"go-build123/b001/exe", "cache/ab/" + strings.Repeat("ab", 32) + "-d"} {
		built := a.write(dir+"/x-adapter", "")
		_, err := stablePath(built, built)
		wantError(t, err, "temporary_executable")
	}
}

// The layouts are those that pnpm 10.34 and 11.29 make for a global package with an optional dependency.
func TestPnpmPathOutlastsAnUpgrade(t *testing.T) {
	const pkg = "node_modules/@s/x-adapter-linux-x64"
	for name, install := range map[string]func(a *account, version string) (packageDir string){
		"pnpm 10": func(a *account, version string) string {
			dir := filepath.Join(a.home, "pnpm/global/5/.pnpm/@s+x-adapter-linux-x64@"+version, pkg)
			a.link(dir, "pnpm/global/5/.pnpm/"+pkg)
			return dir
		},
		"pnpm 11": func(a *account, version string) string {
			dir := filepath.Join(a.home, "pnpm/store/v11/links/@s/x-adapter-linux-x64", version, "14dd", pkg)
			a.link(dir, "pnpm/global/v11/614a-"+version+"/node_modules/.pnpm/"+pkg)
			a.link("614a-"+version, "pnpm/global/v11/c1fb")
			return dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, "linux")
			running := a.write(install(a, "1.0.0")+"/bin/x-adapter", "old")
			var err error
			a.self, err = stablePath(running, running)
			check(t, err)
			if warnings := a.plan().warnings; len(warnings) > 0 {
				t.Errorf("warnings = %q", warnings)
			}
			recorded := a.writeInPlace().Command[0]

			check(t, os.RemoveAll(filepath.Join(a.home, "pnpm")))
			a.write(install(a, "2.0.0")+"/bin/x-adapter", "new")
			if got, err := os.ReadFile(recorded); string(got) != "new" {
				t.Errorf("after an upgrade, %s holds %q (%v)", recorded, got, err)
			}

			a.self = running // as when pnpm is told to make no links
			wantAll(t, strings.Join(a.plan().warnings, "\n"), "run install-service again")
		})
	}
}

func TestExecStartNeedsNoSystemd242(t *testing.T) {
	a := newAccount(t, "linux")
	a.self = "/opt/x-adapter"
	a.shell.File = a.write("$a", "")
	wantAll(t, a.plan().contents[0], `ExecStart="/opt/x-adapter" "serve" "--config" "`+a.home+`/$$a"`)

	a.write(a.path(), "[Service]\nSyslogIdentifier=x-adapter\nExecStart=:\"/opt/$$a\" \"serve\"\n")
	if got, err := a.find(a.runtimeDir()).Read(); err != nil || got.Executable != "/opt/$$a" {
		t.Errorf("the line of version 0.2.0 reads as %q, %v", got.Executable, err)
	}
}
