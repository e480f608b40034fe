package install

import "context"

// Restart replaces the service's process, while the manager keeps the port open.
func (s *Service) Restart(ctx context.Context) error {
	if manager, ok := s.manager.(launchd); ok {
		return manager.change(ctx, "launchctl", "kickstart", "-k", manager.job())
	}
	return s.manager.(restarter).restart(ctx)
}
