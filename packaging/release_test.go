// Package packaging holds what `make dist` needs. Its tests guard what goes into a release.
package packaging

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const module = "github.com/xadapter/x-adapter"

func TestReleaseLinksNothingMeantForDevelopers(t *testing.T) {
	linked, err := rig.Build{Package: rig.Program}.Track()
	if err != nil {
		t.Fatal(err)
	}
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
	content, err := os.ReadFile("../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	file, err := modfile.Parse("go.mod", content, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, directive := range file.Replace {
		t.Errorf("go.mod replaces %s", directive.Old)
	}
	for _, directive := range file.Exclude {
		t.Errorf("go.mod excludes %s", directive.Mod)
	}
}
