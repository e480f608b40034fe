// Package packaging holds what `make dist` needs. Its tests guard what goes into a release.
package packaging

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/xadapter/x-adapter"

func TestReleaseLinksNothingMeantForDevelopers(t *testing.T) {
	linked := strings.Fields(goTool(t, "list", "-deps", module+"/cmd/x-adapter"))
	if !slices.Contains(linked, module+"/gateway") {
		t.Fatalf("these are not the gateway's packages: %q", linked)
	}
	for _, unwanted := range []string{
		module + "/internal/test",
		"testing", "net/http/httptest", "go.uber.org/goleak", "pgregory.net/rapid",
		"github.com/anthropics", "github.com/openai",
		"github.com/spf13/cobra/doc", "github.com/cpuguy83/go-md2man",
	} {
		for _, pkg := range linked {
			if strings.HasPrefix(pkg+"/", unwanted+"/") {
				t.Errorf("the binary links %s", pkg)
			}
		}
	}
}

// `go install MODULE@VERSION` refuses a module that has either directive.
func TestModuleReplacesAndExcludesNothing(t *testing.T) {
	var directives struct{ Replace, Exclude []json.RawMessage }
	if err := json.Unmarshal([]byte(goTool(t, "mod", "edit", "-json")), &directives); err != nil {
		t.Fatal(err)
	}
	if found := slices.Concat(directives.Replace, directives.Exclude); len(found) > 0 {
		t.Errorf("go.mod replaces or excludes %s", found)
	}
}

func goTool(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}
