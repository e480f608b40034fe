package config

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

const redacted = "<redacted>"

// Setting is one key as it is in force, safe to show.
type Setting struct {
	Key string `json:"key"`
	// Value is text, a number, a switch or a list. A duration is text, an empty
	// table is struct{}{}, and a key that has no default is nil.
	Value any `json:"value"`
	// Source is a flag, a variable, the file's path, or "default".
	Source string `json:"source"`
}

// Settings lists every key in the order of the settings structs, with secrets masked.
func (c *Config) Settings() []Setting {
	settings := c.withChains(c.describe(nil, reflect.ValueOf(c), false))
	for _, provider := range c.Providers {
		at := key{"providers", provider.ID}
		if !provider.Factory.Implicit {
			settings = append(settings, Setting{at.with("type").String(), provider.Factory.Type, c.File})
		}
		for _, part := range provider.structs() {
			settings = append(settings, c.describe(at, reflect.ValueOf(part), false)...)
		}
	}
	return settings
}

// ProviderIDs names the providers, in their order.
func (c *Config) ProviderIDs() []string {
	ids := make([]string, len(c.Providers))
	for i, provider := range c.Providers {
		ids[i] = provider.ID
	}
	return ids
}

func (c *Config) describe(at key, value reflect.Value, secret bool) (settings []Setting) {
	value = reflect.Indirect(value)
	switch {
	case value.Kind() == reflect.Struct:
		fields := fieldsOf(value.Type())
		inOrder := func(a, b string) int { return slices.Compare(fields[a].index, fields[b].index) }
		for _, name := range slices.SortedFunc(maps.Keys(fields), inOrder) {
			settings = append(settings, c.describe(at.with(name), value.FieldByIndex(fields[name].index), secret || fields[name].secret)...)
		}
	case value.Kind() == reflect.Map && value.Len() > 0:
		byName := func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }
		for _, name := range slices.SortedFunc(slices.Values(value.MapKeys()), byName) {
			settings = append(settings, c.describe(at.with(name.String()), value.MapIndex(name), secret)...)
		}
	default:
		settings = []Setting{{at.String(), shown(at, value, secret), c.Source(at...)}}
	}
	return settings
}

func shown(at key, value reflect.Value, secret bool) any {
	switch {
	case !value.IsValid():
		return nil
	case value.Kind() == reflect.Map:
		return struct{}{}
	case secret && !value.IsZero():
		return redacted
	case value.Type() == reflect.TypeFor[time.Duration]():
		return shortDuration(time.Duration(value.Int()))
	case value.Kind() == reflect.String:
		return shownText(at[len(at)-1], value.String())
	case value.Type() == reflect.TypeFor[[]string]():
		list := slices.Clone(value.Interface().([]string))
		for i, text := range list {
			list[i] = shownText(at[len(at)-1], text)
		}
		return list
	default:
		return value.Interface()
	}
}

// shownText masks a URL under any key, and whatever a key that is meant for a URL holds.
func shownText(name, text string) string {
	isPath := strings.HasSuffix(name, "path")
	switch {
	case isPath && strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//"):
		// It is a file, or a route under a base URL. Neither has a user, so an @ stays.
		if route, _, found := strings.Cut(text, "?"); found {
			return route + "?" + redacted
		}
		return text
	case name == "pricing_url":
		return maskPricingURL(text)
	case isPath, strings.HasSuffix(name, "url"), strings.Contains(text, "://"):
		return maskURL(text)
	default:
		return text
	}
}

// maskPricingURL leaves the vendor's key after the #, which is no secret and is never sent.
func maskPricingURL(url string) string {
	address, vendor, found := strings.Cut(url, "#")
	if !found || !regexp.MustCompile(`^[\w.-]+$`).MatchString(vendor) {
		return maskURL(url)
	}
	return maskURL(address) + "#" + vendor
}

// shortDuration writes 4m, as a user would, for 4m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// maskURL hides a URL's user, password and query. It works on the text, since a URL
// that does not parse, or parses wrongly for a # in its password, is shown too.
func maskURL(url string) string {
	scheme := regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`).FindString(url)
	rest := url[len(scheme):]
	user, query := strings.LastIndex(rest, "@"), strings.IndexAny(rest, "?#")
	if query >= 0 && query < user {
		return scheme + redacted // nothing tells where the password ends and the query starts
	}
	if query >= 0 {
		rest = rest[:query+1] + redacted
	}
	if user >= 0 {
		rest = redacted + rest[user:]
	}
	return scheme + rest
}
