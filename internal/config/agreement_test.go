package config_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	gotoml "github.com/pelletier/go-toml/v2"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers/builtin"
)

const (
	repository  = "../.."
	manualPath  = "docs/configuration.md"
	examplePath = "config.example.toml"
)

// facts is what the code says. A declared provider is named after its type here.
type facts struct {
	home      string
	types     []string
	defaults  map[string]any    // by key
	variables map[string]string // the key of each; empty for one that is read directly
}

// claim is what the manual or the example says about one key.
type claim struct {
	key       string
	variables []string
	value     string
	isDefault bool
}

func factsOfTheCode(t *testing.T) facts {
	code := facts{home: t.TempDir(), defaults: map[string]any{}, variables: map[string]string{}}
	var declarations strings.Builder
	for _, factory := range builtin.Factories() {
		if !factory.Implicit {
			code.types = append(code.types, factory.Type)
			fmt.Fprintf(&declarations, "providers.%s.type = %[1]q\n", factory.Type)
		}
	}
	for _, setting := range mustLoad(t, code.home, declarations.String(), nil, 0).Settings() {
		if setting.Source == "default" { // all but the declarations
			code.defaults[setting.Key] = setting.Value
		}
	}

	readDirectly := regexp.MustCompile(`(?:Getenv|LookupEnv)\("(X_ADAPTER_\w+)"\)`)
	err := fs.WalkDir(os.DirFS(repository), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, match := range readDirectly.FindAllStringSubmatch(readFile(t, path), -1) {
				code.variables[match[1]] = ""
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range config.Variables(builtin.Factories()) {
		code.variables[variable.Name] = variable.Key
	}
	return code
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := fs.ReadFile(os.DirFS(repository), path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func variablesIn(text string) []string {
	return regexp.MustCompile(`\b[A-Z]+(_[A-Z<>0-9]+)+`).FindAllString(text, -1)
}

// manualClaims reads the tables of keys, under headings that name their section, and
// the table of variables without a key. A heading that also says type = "x" is about
// that type alone, and its rows replace those for all declared providers.
func (code facts) manualClaims(manual string) (claims []claim) {
	var section, typ string
	for line := range strings.Lines(manual) {
		if strings.HasPrefix(line, "##") {
			section, typ = submatch("`\\[(.*?)\\]`", line), submatch(`type = "(.*?)"`, line)
			claims = append(claims, claim{key: section})
		}
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		cells := strings.Split(line, "|")[1:]
		if name := submatch("`(.*?)`", cells[0]); len(variablesIn(name)) == 0 {
			row := claim{strings.TrimPrefix(section+"."+name, "."), variablesIn(cells[0]), strings.Trim(cells[1], " `"), true}
			claims = code.add(claims, row, typ)
		} else if strings.HasPrefix(cells[1], " `x-adapter") {
			claims = append(claims, claim{variables: []string{name}})
		}
	}
	// A heading counts only where it is all there is to say, as for [aliases].
	return slices.DeleteFunc(claims, func(c claim) bool { return !c.isDefault && c.variables == nil && !code.isTable(c.key) })
}

// add appends the claims of a row. One about a single type replaces what was said of all types.
func (code facts) add(claims []claim, row claim, typ string) []claim {
	for _, one := range code.expand(row, typ) {
		claims = slices.DeleteFunc(claims, func(c claim) bool { return typ != "" && c.key == one.key })
		claims = append(claims, one)
	}
	return claims
}

// expand turns a row about NAME or <realm> into one for each key that it stands for.
func (code facts) expand(row claim, typ string) (rows []claim) {
	if typ == "" {
		typ = strings.Join(code.types, "|")
	}
	placeholder := submatch(`(<\w+>)`, row.key)
	pattern := strings.Replace(regexp.QuoteMeta(row.key), "NAME", "(?:"+typ+")", 1)
	matcher := regexp.MustCompile("^" + regexp.MustCompile(`<\w+>`).ReplaceAllLiteralString(pattern, `(\w+)`) + "$")
	for key := range code.defaults {
		if match := matcher.FindStringSubmatch(key); match != nil {
			one := claim{key, slices.Clone(row.variables), row.value, row.isDefault}
			for i := range one.variables {
				if placeholder != "" {
					one.variables[i] = strings.Replace(one.variables[i], strings.ToUpper(placeholder), strings.ToUpper(match[1]), 1)
				}
			}
			rows = append(rows, one)
		}
	}
	if rows == nil {
		return []claim{row}
	}
	return rows
}

// uncommented returns the example with every key and section in force.
func uncommented(example string) string {
	return regexp.MustCompile(`(?m)^# (\[\S+\]$|\S+ = )`).ReplaceAllString(example, "$1")
}

// exampleClaims takes what is said of the provider ollama as said of every declared type.
func (code facts) exampleClaims(example string) (claims []claim) {
	var section, typ string
	assignment := regexp.MustCompile(`^([^#\s]\S*) = (.*?)(\s+# .*)?$`)
	for line := range strings.SplitSeq(uncommented(example), "\n") {
		if strings.HasPrefix(line, "[") {
			section = strings.Replace(strings.Trim(line, "[]"), "providers.ollama", "providers.NAME", 1) + "."
			typ = ""
		}
		match := assignment.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		var parsed struct{ Value any }
		if err := gotoml.Unmarshal([]byte("Value = "+match[2]), &parsed); err != nil {
			parsed.Value = err
		}
		if match[1] == "type" {
			if section != "providers.NAME." {
				section, typ = "providers.NAME.", fmt.Sprint(parsed.Value)
			}
			continue
		}
		name, _, _ := strings.Cut(match[1], ".") // the rest is a key inside a table
		key := section + name
		if table := strings.TrimSuffix(section, "."); code.isTable(table) {
			key = table
		}
		isDefault := strings.Contains(example, "# "+line) && !strings.Contains(match[3], "example")
		claims = code.add(claims, claim{key, variablesIn(match[3]), fmt.Sprint(parsed.Value), isDefault}, typ)
	}
	return claims
}

func submatch(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func (code facts) isTable(key string) bool { return code.defaults[key] == struct{}{} }

// hasDefault reports whether stated is a way to write the key's default.
func (code facts) hasDefault(key, stated string) bool {
	actual := fmt.Sprint(code.defaults[key])
	if stated == "" {
		return slices.Contains([]string{"", "0", "<nil>", "[]", "{}"}, actual)
	}
	if duration, err := time.ParseDuration(stated); err == nil {
		actualDuration, err := time.ParseDuration(actual)
		return err == nil && duration == actualDuration
	}
	stated = strings.Replace(stated, "~/.x-adapter/", "<data>/", 1)
	if actual == "" && strings.HasPrefix(key, "providers.") && strings.HasPrefix(stated, "<data>/") {
		return true // a provider derives its paths when it is opened, out of this test's sight
	}
	return actual == strings.NewReplacer("<data>", code.home+"/.x-adapter", "~", code.home).Replace(stated)
}

// disagreements holds one file's claims against the code.
func (code facts) disagreements(file string, claims []claim) (found []string) {
	report := func(format string, args ...any) { found = append(found, file+": "+fmt.Sprintf(format, args...)) }
	keys, variables := maps.Clone(code.defaults), maps.Clone(code.variables)
	for _, c := range claims {
		delete(keys, c.key)
		if actual, exists := code.defaults[c.key]; !exists && c.key != "" {
			report("the code has no key %s", c.key)
		} else if c.isDefault && !code.hasDefault(c.key, c.value) {
			report("the default of %s is %v, not %q", c.key, actual, c.value)
		}
		for _, name := range c.variables {
			delete(variables, name)
			if key, exists := code.variables[name]; !exists {
				report("the code has no variable %s", name)
			} else if key != c.key {
				report("%s sets %q, not %q", name, key, c.key)
			}
		}
	}
	for key := range keys {
		report("the key %s is missing", key)
	}
	for name, key := range variables {
		if key != "" || file == manualPath {
			report("the variable %s is missing", name)
		}
	}
	return found
}

func (code facts) check(file, text string) []string {
	if file == manualPath {
		return code.disagreements(file, code.manualClaims(text))
	}
	return code.disagreements(file, code.exampleClaims(text))
}

func TestTheManualAndTheExampleAgreeWithTheCode(t *testing.T) {
	code := factsOfTheCode(t)
	for _, file := range []string{manualPath, examplePath} {
		for _, disagreement := range slices.Sorted(slices.Values(code.check(file, readFile(t, file)))) {
			t.Error(disagreement)
		}
	}
}

func TestTheExampleLoadsAsItIsAndWithEveryKey(t *testing.T) {
	example := readFile(t, examplePath)
	mustLoad(t, t.TempDir(), example, nil, 0)
	mustLoad(t, t.TempDir(), uncommented(example), nil, 0)
}

func TestEachKindOfDisagreementIsFound(t *testing.T) {
	code := factsOfTheCode(t)
	for _, file := range []string{manualPath, examplePath} {
		for _, c := range []struct{ old, new, want string }{
			{"send_effort", "send_effect", "the key providers.openai.send_effort is missing"},
			{"drain_timeout", "drain_time", "the code has no key server.drain_time"},
			{"X_ADAPTER_MAX_TOOLS", "", "the variable X_ADAPTER_MAX_TOOLS is missing"},
			{"_CLIENT_ID", "_CLIENT", "the code has no variable X_ADAPTER_TRAE_CN_CLIENT"},
			{"X_ADAPTER_HOST", "X_ADAPTER_PORT", `X_ADAPTER_PORT sets "server.port", not "server.host"`},
			{"10100", "10101", `the default of server.port is 10100, not "10101"`},
			{"30m", "30s", `the default of providers.openai.max_duration is 30m, not "30s"`},
			{"/runtime", "/run", "the default of runtime_dir is"},
		} {
			found := strings.Join(code.check(file, strings.ReplaceAll(readFile(t, file), c.old, c.new)), "\n")
			if !strings.Contains(found, c.want) {
				t.Errorf("with %q for %q in %s, found %q; want %q", c.new, c.old, file, found, c.want)
			}
		}
	}
}
