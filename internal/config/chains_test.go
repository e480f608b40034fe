package config_test

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

const beforeChains = "[providers.a]\ntype = 'openai'\n[providers.trae-relay]\ntype = 'openai'\n[Aliases]\n"

func TestAChainIsLoadedAndShown(t *testing.T) {
	cfg := mustLoad(t, t.TempDir(), beforeChains+`
		" main " = [" trae-cn-x ", "trae-relay-x", "a-x"]
		a-x = ["a-x", "a-y"]
		"claude-*" = ["a-x"]`, nil, 0)
	shown := shownSettings(cfg)
	for key, want := range map[string]string{
		"aliases.main":       `["trae-cn-x","trae-relay-x","a-x"] from file`,
		"aliases.a-x":        `["a-x","a-y"] from file`,
		`aliases."claude-*"`: `["a-x"] from file`,
		"aliases":            "",
	} {
		if shown[key] != want {
			t.Errorf("%s is %s, want %s", key, shown[key], want)
		}
	}
}

func TestAWrongChainNamesTheFileTheKeyAndTheMember(t *testing.T) {
	for aliases, want := range map[string]string{
		"main = []":                                    "is an empty list",
		"main = ['a-x', 1]":                            "must hold only model IDs",
		"main = [['a-x']]":                             "must hold only model IDs",
		"main = ['a-x', '']":                           "has a model of no provider as member 2",
		"main = ['SECRET-x']":                          "has a model of no provider as member 1",
		"main = ['a-x', ' a-x']":                       "repeats an earlier model as member 2",
		"main = ['a-x', 'main']":                       "has an alias or a chain as member 2",
		"main = ['fast']\nfast = 'a-x'":                "has an alias or a chain as member 1",
		"main = 'other'\nother = ['a-x']":              "names a chain",
		"main = ['a-x']\n' main' = 'a-x'":              "is set twice",
		"main = ['trae-cn-x', 'a-x', 'trae-global-x']": "has more than one model of trae and doubao (members 1 and 3)",
		"main = ['doubao-work-auto', 'trae-cn-x']":     "has more than one model of trae and doubao (members 1 and 2)",
	} {
		_, err := load(t, t.TempDir(), beforeChains+aliases, nil, 0)
		want = "config.toml: aliases.main " + want
		if err == nil || providers.AsError(err).Code != "invalid_config" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q\ngot  %v\nwant %s", aliases, err, want)
		}
	}
}
