//go:build e2e

package e2e

import (
	"compress/gzip"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/version"
)

// debBinaryVariable tells the systemd sandbox where dpkg has put the binary.
const debBinaryVariable = "E2E_DEB_BINARY"

// TestDist builds one release, and installs it by each route.
func TestDist(t *testing.T) {
	const service = "DebUnderSystemd"
	if os.Getenv(debBinaryVariable) != "" {
		t.Run(service, func(t *testing.T) { underSystemd(t, debServesAsAService) })
		return
	}
	r := buildRelease(t)
	for name, test := range map[string]func(*testing.T, release){
		"Archive": distArchive, "Deb": distDeb, "GoInstall": distGoInstall, "Homebrew": distHomebrew,
		"Reproducible": distReproducible, "WrongTag": distWrongTag,
		"Npm": distNpm, "NpmLauncher": distNpmLauncher, "NpmRefusals": distNpmRefusals, "NpmPiExtension": distNpmPiExtension,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
	t.Run(service, func(t *testing.T) {
		underSystemd(t, debServesAsAService, debBinaryVariable+"="+filepath.Join(r.installDeb(t), "usr/bin/x-adapter"))
	})
}

func distArchive(t *testing.T, r release) {
	h := newHome(t)
	develop(t, r.file(""), "sha256sum", "--check", "--strict", "checksums.txt")
	sums, err := os.ReadFile(r.file("checksums.txt"))
	check(t, err)
	wantAll(t, "checksums.txt", string(sums), filepath.Base(r.native("tar.gz")), ".deb", ".rpm", filepath.Base(r.tarballs().platform))

	h.run(t, ".", "tar", "-xzf", r.native("tar.gz"))
	h.Binary = filepath.Join(h.Dir, "x-adapter")
	wantWorkingCopy(t, h)
	wantStaticAndLean(t, h.Binary)
	wantAll(t, "the licences", h.read(t, "THIRD_PARTY_LICENSES"), "github.com/spf13/cobra", "Apache License")
}

func wantStaticAndLean(t *testing.T, binary string) {
	t.Helper()
	program, err := elf.Open(binary)
	check(t, err)
	defer program.Close()
	if program.Section(".interp") != nil {
		t.Error("the binary is linked dynamically")
	}
	info, err := buildinfo.ReadFile(binary)
	check(t, err)
	wantAll(t, "the binary's modules", info.String(), "github.com/spf13/cobra")
	if found := regexp.MustCompile(`md2man|openai-go|anthropic-sdk`).FindString(info.String()); found != "" {
		t.Errorf("the binary links %s", found)
	}
}

func distDeb(t *testing.T, r release) {
	root, h := r.installDeb(t), newHome(t)
	h.Binary = filepath.Join(root, "usr/bin/x-adapter")
	wantWorkingCopy(t, h)
	wantAll(t, "dpkg's record", h.run(t, ".", "dpkg", "--root="+root, "--status", "x-adapter"), "Version: "+version.Number+"\n")

	for shell, file := range map[string]string{
		"bash": "bash-completion/completions/x-adapter", "zsh": "zsh/vendor-completions/_x-adapter", "fish": "fish/vendor_completions.d/x-adapter.fish",
	} {
		packaged, err := os.ReadFile(filepath.Join(root, "usr/share", file))
		check(t, err)
		if string(packaged) != h.run(t, ".", h.Binary, "completion", shell) {
			t.Errorf("%s is not what `completion %s` prints", file, shell)
		}
	}

	file, err := os.Open(filepath.Join(root, "usr/share/man/man1/x-adapter-trae-import.1.gz"))
	check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	page, err := io.ReadAll(unzipped)
	check(t, err)
	wantAll(t, "the man page", string(page), "x-adapter "+version.Number, "--realm", "<data>/config.toml")
}

func debServesAsAService(l *login) {
	l.Binary = os.Getenv(debBinaryVariable)
	model := declareEndpoint(l.t, l.home, weatherScript()).model
	installed := l.do("install-service")
	wantToolRoundTrip(l.t, installed.URL, model)
	if daemon := l.do("status").Daemon; daemon.PID != l.mainPID() || daemon.Executable != l.Binary {
		l.t.Errorf("%+v serves, want %s as the service's process %d", daemon, l.Binary, l.mainPID())
	}
}

// Without cgo, the build cache of `make test` serves. The clone's commit is no version, and must not show as one.
func distGoInstall(t *testing.T, r release) {
	h := newHome(t)
	develop(t, r.newClone(t), "env", "GOBIN="+h.Dir, "GOFLAGS=-buildvcs=true -trimpath", "CGO_ENABLED=0", "go", "install", "./cmd/x-adapter")
	h.Binary = filepath.Join(h.Dir, "x-adapter")
	wantWorkingCopy(t, h)
}

// Homebrew itself is not run: the test lays out its directories, and upgrades as it does.
func distHomebrew(t *testing.T, r release) {
	h := newHome(t)
	formula, err := os.ReadFile(r.file("x-adapter.rb"))
	check(t, err)
	sum, _, _ := strings.Cut(h.run(t, ".", "sha256sum", r.native("tar.gz")), " ")
	wantAll(t, "the formula", string(formula), fmt.Sprintf("version %q", version.Number), sum,
		"/v"+version.Number+"/"+filepath.Base(r.native("tar.gz")))

	pour := func(keg string) {
		h.run(t, ".", "sh", "-ec", `rm -rf Cellar opt bin; mkdir -p "$1/bin" opt bin; tar -xzf "$2" -C "$1/bin" x-adapter
			ln -s "../$1" opt/x-adapter; ln -s "../$1/bin/x-adapter" bin`, "sh", keg, r.native("tar.gz"))
	}
	for _, typed := range []string{"bin/x-adapter", "Cellar/x-adapter/1/bin/x-adapter"} {
		pour("Cellar/x-adapter/1")
		h.Binary = filepath.Join(h.Dir, typed)
		recorded := h.programOfService(t)
		pour("Cellar/x-adapter/2")
		h.run(t, ".", recorded, "version")
	}
}

// The second build is made later, elsewhere, from a clone with a remote, and with another umask and time zone.
func distReproducible(t *testing.T, r release) {
	again := release{clone: r.newClone(t)}
	develop(t, again.clone, "sh", "-ec", `umask 077; chmod -R go= .; TZ=JST-9 make dist "$1"`, "sh", hostOnly)
	for _, name := range []string{"checksums.txt", "x-adapter.rb"} {
		first, err := os.ReadFile(r.file(name))
		check(t, err)
		second, err := os.ReadFile(again.file(name))
		check(t, err)
		if string(first) != string(second) {
			t.Errorf("%s was\n%s\nand is now\n%s", name, first, second)
		}
	}
}

func distWrongTag(t *testing.T, r release) {
	clone := r.newClone(t)
	develop(t, clone, "git", "tag", "v999.0.0")
	out, err := developerCommand(t, clone, "make", "dist", hostOnly).CombinedOutput()
	if err == nil {
		t.Error("make dist succeeded")
	}
	wantAll(t, "the refusal", string(out), "the tag is v999.0.0", "says "+version.Number)
}

// programOfService is the path that install-service records.
func (h *home) programOfService(t *testing.T) string {
	t.Helper()
	h.run(t, ".", h.Binary, "install-service", "--output", "x-adapter.service")
	unit := h.read(t, "x-adapter.service")
	found := regexp.MustCompile(`(?m)^ExecStart=:?"?([^" ]+)`).FindStringSubmatch(unit)
	if found == nil {
		t.Fatalf("the unit starts nothing:\n%s", unit)
	}
	return found[1]
}

// wantWorkingCopy checks the version of the home's binary, and has it serve.
func wantWorkingCopy(t *testing.T, h *home) {
	t.Helper()
	if got := h.run(t, ".", h.Binary, "version"); got != version.Number+"\n" {
		t.Errorf("version printed %q, want %s", got, version.Number)
	}
	model := declareEndpoint(t, h, weatherScript()).model
	wantToolRoundTrip(t, h.serve(t).URL, model)
}

func weatherScript() sim.Script { return sim.RoundTrip("weather", `{"city":"Oslo"}`) }

func wantToolRoundTrip(t *testing.T, url, model string) {
	t.Helper()
	ask := func(messages string) gjson.Result {
		_, reply := fetch(t, url+"/v1/chat/completions", fmt.Sprintf(`{"model":%q,"messages":[%s],
			"tools":[{"type":"function","function":{"name":"weather","parameters":{"type":"object"}}}]}`, model, messages))
		return gjson.Parse(reply)
	}
	const question = `{"role":"user","content":"Is it raining?"}`
	first := ask(question)
	message := first.Get("choices.0.message")
	if message.Get("tool_calls.0.function.arguments").Str != `{"city":"Oslo"}` {
		t.Fatalf("want a tool call in %s", first)
	}
	second := ask(fmt.Sprintf(`%s,%s,{"role":"tool","tool_call_id":%s,"content":"rain"}`, question, message.Raw, message.Get("tool_calls.0.id").Raw))
	if second.Get("choices.0.message.content").Str != "The tool said: rain" {
		t.Errorf("want the tool's result in %s", second)
	}
}
