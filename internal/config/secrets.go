package config

import (
	"reflect"
	"strings"

	"github.com/xadapter/x-adapter/internal/redact"
	"github.com/xadapter/x-adapter/internal/textfile"
)

// AddSecrets adds what Settings masks, and the keys in the key files, to secrets.
func (c *Config) AddSecrets(secrets *redact.Set) {
	addSecrets(secrets, "", reflect.ValueOf(c), false)
	for _, provider := range c.Providers {
		addSecrets(secrets, "", reflect.ValueOf(provider.Settings), false)
	}
}

// addSecrets takes the value of the key name. In a secret table, such as headers, only some values are credentials.
func addSecrets(secrets *redact.Set, name string, value reflect.Value, secret bool) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		addSecrets(secrets, name, value.Elem(), secret)
	case reflect.Struct:
		for name, f := range fieldsOf(value.Type()) {
			addSecrets(secrets, name, value.FieldByIndex(f.index), secret || f.secret)
		}
	case reflect.Map:
		for name, entry := range value.Seq2() {
			addSecrets(secrets, name.String(), entry, secret)
		}
	case reflect.Slice:
		for _, item := range value.Seq2() {
			addSecrets(secrets, name, item, secret)
		}
	case reflect.String:
		addSecretText(secrets, name, value.String(), secret)
	}
}

func addSecretText(secrets *redact.Set, name, text string, secret bool) {
	switch {
	case secret:
		secrets.AddNamed(name, text)
	case strings.HasSuffix(name, "key_file") && text != "":
		keys, _ := textfile.Read(text) // a key that is in use is also seen in its header
		secrets.Add(strings.Fields(string(keys))...)
	case strings.Contains(text, "://"), strings.HasSuffix(name, "path") && strings.Contains(text, "?"):
		secrets.AddURL(text)
	}
}
