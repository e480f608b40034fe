package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Program is the import path of x-adapter's main package.
const Program = "github.com/xadapter/x-adapter/cmd/x-adapter"

// Build describes a program that a test builds.
type Build struct {
	Package string
	Dir     string   // where the go command runs; empty for the test's own directory
	Env     []string // added to the environment of the go command
	Race    bool     // with the race detector; otherwise without cgo, as a release is built
}

// To builds the program, and tracks its sources as Track does.
func (b Build) To(path string) error {
	if _, err := b.Track(); err != nil {
		return err
	}
	_, err := b.runGo("build", "-o", path)
	return err
}

// Track makes the test depend on the program's sources, and returns the packages that it links.
//
// Go reuses a test's cached result until a file that the test process opened has changed. It does
// not see what a child process reads, so Track opens each source. Call it from a test: Go does not
// log what TestMain opens before m.Run.
func (b Build) Track() (linked []string, err error) {
	output, err := b.runGo("list", "-deps", "-json=ImportPath,Dir,GoFiles,EmbedFiles,Module")
	if err != nil {
		return nil, err
	}
	var sources []string
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var pkg listedPackage
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		linked = append(linked, pkg.ImportPath)
		sources = append(sources, pkg.editableSources()...)
	}
	slices.Sort(sources)
	for _, path := range slices.Compact(sources) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		file.Close()
	}
	return linked, nil
}

// listedPackage is one package in the output of go list.
type listedPackage struct {
	ImportPath string
	Dir        string
	GoFiles    []string
	EmbedFiles []string
	Module     *struct {
		Main    bool
		GoMod   string
		Replace *struct{}
	}
}

// editableSources includes the directories, so that a new file counts as a change.
// It is empty for a dependency, whose version is in go.mod.
func (p listedPackage) editableSources() []string {
	if p.Module == nil || (!p.Module.Main && p.Module.Replace == nil) {
		return nil
	}
	sources := []string{p.Module.GoMod}
	for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
		path := filepath.Join(p.Dir, name)
		sources = append(sources, path, filepath.Dir(path))
	}
	return sources
}

func (b Build) runGo(verb string, flags ...string) ([]byte, error) {
	cgo := "CGO_ENABLED=0"
	if b.Race {
		cgo = "CGO_ENABLED=1"
		flags = append(flags, "-race")
	}
	var stderr bytes.Buffer
	cmd := exec.Command("go", slices.Concat([]string{verb, "-buildvcs=false"}, flags, []string{b.Package})...)
	cmd.Dir = b.Dir
	cmd.Env = slices.Concat(os.Environ(), b.Env, []string{cgo})
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return output, nil
}
