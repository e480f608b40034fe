package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers/builtin"
)

func TestASchedulesFaultNamesTheFileAndTheKey(t *testing.T) {
	for _, c := range []struct {
		job, value string
		valid      bool
	}{
		{"quota", `"30s"`, true}, {"quota", `"OFF"`, true}, {"quota", `false`, true}, {"tasks", `"5m"`, true},
		{"checkin", `" 0  9 * * MON-fri"`, true}, {"checkin", `"0 0 29 2 *"`, true},
		{"quota", `"29s"`, false}, {"tasks", `"4m"`, false}, {"quota", `"-1h"`, false}, {"quota", `""`, false},
		{"quota", `90`, false}, {"quota", `true`, false}, {"probe", `"@daily"`, false}, {"probe", `"TZ=UTC"`, false},
		{"catalog", `"61 * * * *"`, false}, {"catalog", `"0 0 31 2 *"`, false}, {"catalog", `"0 0 9 * * *"`, false},
	} {
		dir := t.TempDir()
		t.Setenv("HOME", dir)
		file := filepath.Join(dir, "config.toml")
		if err := os.WriteFile(file, fmt.Appendf(nil, "[providers.relay]\ntype = 'openai'\njobs.%s = %s", c.job, c.value), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := config.Load(config.Sources{File: file, Getenv: func(string) string { return "" }, Factories: builtin.Factories()})
		if want := file + ": providers.relay.jobs." + c.job + " must be"; c.valid != (err == nil) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s = %s: %v", c.job, c.value, err)
		}
	}
}
