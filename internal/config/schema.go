package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/suggest"
)

// table is TOML as koanf holds it.
type table = map[string]any

// field is what a settings struct says about one key.
type field struct {
	index        []int
	typ          reflect.Type
	secret, path bool
	oneOf        []string
	shortest     string // of a Schedule's intervals
}

func fieldsOf(settings reflect.Type) map[string]field {
	fields := map[string]field{}
	for _, f := range reflect.VisibleFields(settings) {
		options := strings.Split(f.Tag.Get("setting"), ",")
		if name := options[0]; name != "" && name != "-" {
			fields[name] = field{
				index:    f.Index,
				typ:      f.Type,
				secret:   slices.Contains(options[1:], "secret"),
				path:     slices.Contains(options[1:], "path"),
				oneOf:    strings.Fields(f.Tag.Get("oneof")),
				shortest: f.Tag.Get("shortest"),
			}
		}
	}
	return fields
}

// key is the path to a setting. Its elements may hold dots, as model names do.
type key []string

func (k key) with(name string) key { return append(slices.Clip(k), name) }

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func (k key) String() string {
	written := slices.Clone(k)
	for i, name := range k {
		if !bareKey.MatchString(name) {
			written[i] = strconv.Quote(name)
		}
	}
	return strings.Join(written, ".")
}

// checker checks one source's values against the settings structs, and converts
// them to the fields' types. koanf's own conversions are too weak for that: they
// read 90 as 90 nanoseconds and 1.9 as 1. Values never appear in its errors, since
// a secret may sit under the wrong key.
type checker struct {
	source string
	// dir is where a relative path starts; empty for the working directory.
	dir string
	// unit is set for a variable that gives a duration as a bare number.
	unit time.Duration
}

func (c checker) invalid(at key, problem, hint string) error {
	return Invalid(fmt.Sprintf("%s: %s %s", c.source, at, problem), hint)
}

func (c checker) check(at key, f field, value any) (any, error) {
	switch f.typ.Kind() {
	case reflect.Pointer:
		f.typ = f.typ.Elem()
		return c.check(at, f, value)
	case reflect.Struct:
		return c.checkStruct(at, fieldsOf(f.typ), value)
	case reflect.Map:
		return c.checkMap(at, f, value)
	case reflect.Interface:
		return value, nil // the provider checks it
	case reflect.Slice:
		return c.checkList(at, f, value)
	}
	if text, ok := value.(string); ok {
		value = strings.TrimSpace(text)
	}
	if _, nested := value.(table); nested {
		return nil, c.invalid(at, "is a table, but must be one value", `if the name has a dot in it, put it in quotes, as in "gpt-4.1"`)
	}
	converted, want := c.convert(f, value)
	if want != "" {
		return nil, c.invalid(at, "must be "+want, "")
	}
	return converted, nil
}

// lowerKeys returns a table whose keys are in lower case.
func (c checker) lowerKeys(at key, value any) (table, error) {
	given, ok := value.(table)
	if !ok {
		return nil, c.invalid(at, "must be a table", "write it as ["+at.String()+"]")
	}
	lowered := table{}
	for name, member := range given {
		name = strings.ToLower(strings.TrimSpace(name))
		if _, twice := lowered[name]; twice {
			return nil, c.invalid(at.with(name), "is set twice, in different spellings", "remove one")
		}
		lowered[name] = member
	}
	return lowered, nil
}

func (c checker) checkStruct(at key, fields map[string]field, value any) (table, error) {
	checked, err := c.lowerKeys(at, value)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(checked)) {
		if f, known := fields[name]; known {
			checked[name], err = c.check(at.with(name), f, checked[name])
		} else {
			err = c.invalid(at.with(name), "is not a setting", alternative(name, fields))
		}
		problems = append(problems, err)
	}
	return checked, errors.Join(problems...)
}

// alternative suggests the key that an unknown one stands for, here or in a section.
func alternative(name string, fields map[string]field) string {
	names := slices.Sorted(maps.Keys(fields))
	root := fieldsOf(reflect.TypeFor[Config]())
	if _, ok := root[name]; ok {
		return "it belongs at the top of the file, above the first [section]"
	}
	if near := suggest.Near(name, names, 1); len(near) > 0 {
		return "did you mean " + near[0] + "?"
	}
	for _, section := range slices.Sorted(maps.Keys(root)) {
		if typ := root[section].typ; typ.Kind() == reflect.Struct && fieldsOf(typ)[name].typ != nil {
			return "it belongs under [" + section + "]"
		}
	}
	return "the settings here are " + strings.Join(names, ", ")
}

func (c checker) checkMap(at key, f field, value any) (table, error) {
	given, ok := value.(table)
	if !ok {
		return nil, c.invalid(at, "must be a table", "write it as ["+at.String()+"]")
	}
	f.typ = f.typ.Elem()
	checked := table{}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		member, err := c.check(at.with(name), f, given[name])
		checked[strings.TrimSpace(name)] = member
		problems = append(problems, err)
	}
	return checked, errors.Join(problems...)
}

func (c checker) checkList(at key, f field, value any) ([]any, error) {
	given, ok := value.([]any)
	if !ok {
		return nil, c.invalid(at, "must be a list", `write it as ["first", "second"]`)
	}
	f.typ = f.typ.Elem()
	checked := make([]any, len(given))
	for i, member := range given {
		var err error
		if checked[i], err = c.check(at, f, member); err != nil {
			return nil, err
		}
	}
	return checked, nil
}

// convert returns one value in the field's type, or else what the value must be.
func (c checker) convert(f field, value any) (converted any, want string) {
	text, isText := value.(string)
	if !isText {
		text = fmt.Sprint(value)
	}
	switch {
	case f.typ == reflect.TypeFor[time.Duration]():
		return c.duration(text)
	case f.typ == reflect.TypeFor[Schedule]():
		return checkSchedule(text, f.shortest)
	case f.typ.Kind() == reflect.Int:
		n, err := strconv.Atoi(text)
		inFile := c.dir != ""
		if err != nil || n < 0 && inFile { // in the Node tool's variables, -1 is another 0
			return nil, "a whole number, 0 or more"
		}
		return max(n, 0), ""
	case f.typ.Kind() == reflect.Float64:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, "a number"
		}
		return n, ""
	case f.typ.Kind() == reflect.Bool:
		if on, ok := Switch(text); ok {
			return on, ""
		}
		return nil, "true or false"
	case !isText:
		return nil, "text in quotes"
	case len(f.oneOf) > 0:
		text = strings.ToLower(text)
		if !slices.Contains(f.oneOf, text) {
			return nil, "one of " + strings.Join(f.oneOf, ", ")
		}
	case f.path && text != "":
		text = ExpandPath(text, c.dir)
	}
	return text, ""
}

func (c checker) duration(text string) (converted any, want string) {
	if c.unit != 0 {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, "a whole number of " + strings.TrimPrefix(c.unit.String(), "1")
		}
		return time.Duration(min(max(n, 0), int64(math.MaxInt64/2/c.unit))) * c.unit, ""
	}
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || d < 0 {
		return nil, `a duration with its unit, such as "90s" or "10m"`
	}
	return d, ""
}

// Switch reads the words that turn something on or off.
func Switch(text string) (on, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "true", "yes", "on":
		return true, true
	case "0", "false", "no", "off":
		return false, true
	}
	return false, false
}

// ExpandPath makes a path absolute. A leading ~ is the home directory; any other
// relative path starts at dir, or at the working directory if dir is empty.
func ExpandPath(path, dir string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
