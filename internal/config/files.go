package config

import (
	"os"
	"reflect"
)

// NamedPaths returns the paths that opening the providers may read, such as key files.
func (c *Config) NamedPaths() []string {
	var paths []string
	if c.Network.CAFile != "" {
		paths = append(paths, c.Network.CAFile)
	}
	for _, provider := range c.Providers {
		settings := reflect.ValueOf(provider.Settings).Elem()
		for _, f := range fieldsOf(settings.Type()) {
			if !f.path || f.typ.Kind() != reflect.String {
				continue
			}
			if path := settings.FieldByIndex(f.index).String(); path != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// BlankFileWarning is empty unless the file exists and holds nothing, which is most often an accident.
func (c *Config) BlankFileWarning() string {
	if c.HasText {
		return ""
	}
	if _, err := os.Stat(c.File); err != nil {
		return ""
	}
	return c.File + " is blank, so it sets no client_token and declares no provider"
}
