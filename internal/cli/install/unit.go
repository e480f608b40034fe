package install

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

const (
	serviceUnit = "x-adapter.service"
	socketUnit  = "x-adapter.socket"
)

func (systemd) paths(path string) []string {
	return []string{path, strings.TrimSuffix(path, ".service") + ".socket"}
}

func (systemd) render(d definition) ([]string, error) { return d.fill(serviceUnit, socketUnit) }

func (s systemd) parse(path string) (definition, error) {
	d := definition{Environment: map[string]string{}}
	ours := false
	for i, path := range s.paths(path) {
		options, err := readUnit(path)
		if err != nil && i == 0 { // the socket is optional
			return definition{}, err
		}
		for _, option := range options {
			switch option.Name {
			case "SyslogIdentifier":
				ours = option.Value == "x-adapter"
			case "ExecStart":
				d.Command = commandOf(option.Value)
			case "Environment":
				for _, assignment := range unitWords(option.Value) {
					name, value, _ := strings.Cut(assignment, "=")
					d.Environment[name] = value
				}
			case "ListenStream":
				d.Address, _ = netip.ParseAddrPort(option.Value) // any other form is not ours
			}
		}
	}
	if !ours && !d.isNodeTool() {
		return definition{}, errNotOurs
	}
	return d, nil
}

func readUnit(path string) ([]*unit.UnitOption, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return unit.DeserializeOptions(file)
}

// shellWrapper runs a program whose path systemd would refuse.
var shellWrapper = []string{"/bin/sh", "-c", `exec "$0" "$@"`}

// execStart writes a command line. It doubles each $, since the prefix ":" that turns expansion off needs systemd 242.
func execStart(command []string) string {
	if strings.ContainsAny(command[0], `'"\$`) { // these can be escaped in an argument, but not in the program
		command = slices.Concat(shellWrapper, command)
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = unitWord(strings.ReplaceAll(word, "$", "$$"))
	}
	return strings.Join(words, " ")
}

// commandOf undoes execStart. Version 0.2.0 wrote the prefix ":", after which $$ is two characters.
func commandOf(line string) []string {
	if literal, ok := strings.CutPrefix(line, ":"); ok {
		return unitWords(literal)
	}
	return unitWords(strings.ReplaceAll(line, "$$", "$"))
}

// unitWord quotes text, so that systemd reads it as one word and expands nothing in it.
func unitWord(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
}

var wordInUnit = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|[^\s"])+`)

// unitWords undoes unitWord for a line of words. The Node tool's words have no quotes.
func unitWords(line string) []string {
	unquote := strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%", `"`, "")
	words := wordInUnit.FindAllString(line, -1)
	for i, word := range words {
		words[i] = unquote.Replace(word)
	}
	return words
}
