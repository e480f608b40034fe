package install

import (
	"context"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/providers"
)

// Restart replaces the service's process. systemd keeps the port open meanwhile, and launchd does not.
func (s *Service) Restart(ctx context.Context) error { return s.manager.restart(ctx) }

// Await waits until a service that has been started answers on its control socket.
func (s *Service) Await(ctx context.Context, runtimeDir string) (*control.Daemon, error) {
	return awaitStart(ctx, s.manager, runtimeDir)
}

func awaitStart(ctx context.Context, m manager, runtimeDir string) (*control.Daemon, error) {
	deadline := time.Now().Add(m.startTimeout())
	for {
		running, err := daemon.Await(ctx, runtimeDir) // its own limit is shorter
		if err == nil || ctx.Err() != nil {
			return running, err
		}
		if !time.Now().Before(deadline) {
			return nil, &providers.Error{
				Code: "daemon_startup_timeout", Message: "the gateway did not answer within " + m.startTimeout().String(), Hint: "see: x-adapter logs",
			}
		}
	}
}
