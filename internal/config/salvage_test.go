package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSalvageReadsPastSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"oops\nruntime_dir = '/run'\n":                        "/run",
		"runtime_dir = '/run'\r\ndefault_model = \"open\r\n":  "/run",
		"runtime_dir = '/run'\n[aliases]\na = ['b',\n":        "/run",
		"runtime_dir = '/run'\n[aliases]\na = 'b'\na = 'c'\n": "/run",
		"data_dir = '/a'\n[providers.trae\ndata_dir = '/b'\n": "/a/runtime",
	} {
		file := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Salvage(Sources{File: file, Getenv: func(string) string { return "" }})
		if err != nil {
			t.Fatal(err)
		}
		if cfg.RuntimeDir != want {
			t.Errorf("%q: the runtime directory is %s, want %s", text, cfg.RuntimeDir, want)
		}
	}
}
