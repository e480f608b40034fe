// Package passive marks a call that may ask an upstream but must change nothing:
// it writes no cache and spends no refresh token.
package passive

import (
	"context"
	"errors"
)

// ErrRenewalDue is in the error of a passive call that could go on only with a new token.
var ErrRenewalDue = errors.New("the token is due for renewal")

type mark struct{}

// With marks the calls that are made with the result.
func With(ctx context.Context) context.Context { return context.WithValue(ctx, mark{}, true) }

// Is reports whether ctx is marked.
func Is(ctx context.Context) bool { return ctx.Value(mark{}) != nil }
