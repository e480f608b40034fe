//go:build !darwin

package activation

import (
	"os"

	systemd "github.com/coreos/go-systemd/v22/activation"
)

func inheritedFiles() ([]*os.File, error) { return systemd.Files(true), nil }
