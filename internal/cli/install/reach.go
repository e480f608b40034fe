package install

import "context"

// HasManager reports whether this user can have a service.
func HasManager(ctx context.Context) bool {
	p, err := Native()
	return err == nil && p.reach(ctx) == nil
}
