// Package activation takes over the sockets that systemd or launchd holds for the
// service. They outlive the process, so a restart refuses no connection.
package activation

import (
	"fmt"
	"net"
)

// Listeners returns the inherited sockets, or none if no manager started the
// process. It can be called once.
func Listeners() ([]net.Listener, error) {
	files, err := inheritedFiles()
	if err != nil {
		return nil, fmt.Errorf("socket activation: %w", err)
	}
	var listeners []net.Listener
	for _, file := range files {
		listener, err := net.FileListener(file)
		_ = file.Close() // the listener has its own descriptor
		if err != nil {
			return nil, fmt.Errorf("socket activation: %w", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}
