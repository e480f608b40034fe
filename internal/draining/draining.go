// Package draining tells a handler that its server has begun to shut down. A handler that
// has taken over its connection needs that, since net/http no longer closes it when it is idle.
package draining

import "context"

type key struct{}

// With returns a base context for a server that closes begun when its drain begins.
func With(ctx context.Context, begun <-chan struct{}) context.Context {
	return context.WithValue(ctx, key{}, begun)
}

// Begun returns the channel that With was given, or nil.
func Begun(ctx context.Context) <-chan struct{} {
	begun, _ := ctx.Value(key{}).(<-chan struct{})
	return begun
}
