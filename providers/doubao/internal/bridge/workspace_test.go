package bridge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

func TestWorkspaceLimitsAndModes(t *testing.T) {
	type op = map[string]string
	write := func(mode, content string) op {
		return op{"type": "write_file", "path": "a", "mode": mode, "content": content}
	}
	half := strings.Repeat("x", 1<<19)
	for name, c := range map[string]struct {
		ops    []op
		status string
		size   int
	}{
		"256 operations":          {slices.Repeat([]op{write("append", "x")}, 256), "success", 256},
		"257 operations":          {slices.Repeat([]op{write("append", "x")}, 257), "failed", 0},
		"1 MiB":                   {[]op{write("append", half), write("append", half)}, "success", 1 << 20},
		"a byte more":             {[]op{write("append", half), write("append", half+"x")}, "failed", 0},
		"create_only, a new file": {[]op{write("create_only", "x")}, "success", 1},
		"create_only, an old one": {[]op{write("replace", "x"), write("create_only", "yy"), write("append", "z")}, "failed", 1},
		"keep, an old file":       {[]op{write("replace", "x"), write("keep", "yy")}, "success", 1},
	} {
		root := t.TempDir()
		ack := runCommand(applyCommand, string(jsonx.Marshal(map[string]any{"workspace": op{"root": root}, "operations": c.ops})), root)
		written, _ := os.ReadFile(filepath.Join(root, "a"))
		if ack.Applied.Status != c.status || (ack.Result.Code == 0) != (c.status == "success") || len(written) != c.size {
			t.Errorf("%s: %s with code %d, and %d bytes written", name, ack.Applied.Status, ack.Result.Code, len(written))
		}
	}
}
