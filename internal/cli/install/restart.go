package install

import "context"

// Restart replaces the service's process, while the manager keeps the port open.
func (s *Service) Restart(ctx context.Context) error {
	if manager, ok := s.manager.(launchd); ok {
		return manager.order(ctx, "launchctl", "kickstart", "-k", manager.job())
	}
	return s.manager.(restarter).restart(ctx)
}

// CheckHealth fails, with the gateway's reason, unless url's /health answers 200.
func CheckHealth(ctx context.Context, url string) error { return checkHealth(ctx, url) }
