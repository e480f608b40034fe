package daemon

import (
	"os"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/control"
)

// Detached reports whether Start began the gateway, as opposed to `serve`.
func Detached(running *control.Daemon) bool {
	return strings.Contains(commandLine(running.PID), " __daemon__")
}

// Origin returns the options that start a detached gateway again as it was started.
// Where the system does not tell, Env is nil, and only the port and the file are kept.
func Origin(running *control.Daemon) StartOptions {
	process := "/proc/" + strconv.Itoa(running.PID)
	words := func(name string) []string {
		list, _ := os.ReadFile(process + name) // macOS has no /proc
		return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
	}
	if command, env := words("/cmdline"), words("/environ"); len(command) >= 2 && len(env) > 0 {
		options := StartOptions{Args: command[2:], Env: env}
		if dir, err := os.Readlink(process + "/cwd"); err == nil && exists(dir) {
			options.Dir = dir
		}
		return options
	}
	options := StartOptions{Args: []string{"--port", strconv.Itoa(running.Port)}}
	if exists(running.Config.File) {
		options.Args = append(options.Args, "--config", running.Config.File)
	}
	return options
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
