package keypool

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/xadapter/x-adapter/providers"
)

// CodeRateLimitWait is the code of a request that the user's own rate limit kept from the upstream.
const CodeRateLimitWait = "rate_limit_wait"

type waitObserverKey struct{}

// WithWaitObserver has observe called whenever a request with this context starts
// to wait for a rate limit, so that the wait is not taken for the upstream's silence.
func WithWaitObserver(ctx context.Context, observe func(until time.Time)) context.Context {
	return context.WithValue(ctx, waitObserverKey{}, observe)
}

// limiter returns nil without a limit. A new bucket is a quarter full, so that a
// restart does not allow a whole minute's burst. The caller holds the store's mutex.
func (p *Pool) limiter(key int, now time.Time) *rate.Limiter {
	perMinute := p.policy.PerMinute
	if perMinute == 0 {
		return nil
	}
	name := [2]string{p.provider, p.fingerprints[key]}
	limiter := p.store.limiters[name]
	if limiter == nil || limiter.Burst() != perMinute {
		limiter = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
		limiter.AllowN(now, perMinute-max(perMinute/4, 1))
		p.store.limiters[name] = limiter
	}
	return limiter
}

// delay is how long a request would wait for the key. The caller holds the store's mutex.
func (p *Pool) delay(key int, now time.Time) time.Duration {
	limiter := p.limiter(key, now)
	if limiter == nil {
		return 0
	}
	missing := max(1-limiter.TokensAt(now), 0)
	return time.Duration(missing / float64(limiter.Limit()) * float64(time.Second))
}

// canWaitFor reports whether a generation would get the key within MaxWait.
func (p *Pool) canWaitFor(key int, now time.Time) bool {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	return p.policy.MaxWait == 0 || p.delay(key, now) <= p.policy.MaxWait
}

// Wait returns when the key's rate limit allows a request.
func (p *Pool) Wait(ctx context.Context, key int) error { return p.waitAtMost(ctx, key, 0) }

// waitAtMost fails at once if the wait would be longer than limit. Zero is no limit.
func (p *Pool) waitAtMost(ctx context.Context, key int, limit time.Duration) error {
	if p.policy.PerMinute == 0 {
		return nil
	}
	p.store.mu.Lock()
	now := time.Now()
	delay := p.delay(key, now)
	deadline, hasDeadline := ctx.Deadline()
	if (limit > 0 && delay > limit) || (hasDeadline && now.Add(delay).After(deadline)) {
		p.store.mu.Unlock()
		return p.rateLimited(delay, nil)
	}
	reservation := p.limiter(key, now).ReserveN(now, 1)
	p.store.mu.Unlock()
	if delay == 0 {
		return nil
	}

	if observe, ok := ctx.Value(waitObserverKey{}).(func(time.Time)); ok {
		observe(now.Add(delay))
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		reservation.Cancel()
		return p.rateLimited(delay, ctx.Err())
	}
}

func (p *Pool) rateLimited(delay time.Duration, cause error) *providers.Error {
	return &providers.Error{
		Kind: providers.KindRateLimit, Code: CodeRateLimitWait, RetryAfter: delay, Err: cause,
		Message: fmt.Sprintf("the request was not sent: x-adapter's own rate limit for %s is %d a minute", p.provider, p.policy.PerMinute),
		Hint:    "try again later, or raise rate_limit_per_minute under [providers." + p.provider + "]",
	}
}
