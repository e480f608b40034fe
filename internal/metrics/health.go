package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/xadapter/x-adapter/internal/jobs"
)

// healthCollector reads the providers' state at each scrape, which calls no upstream.
type healthCollector struct {
	borrow                 jobs.Borrow
	up, configured, expiry *prometheus.Desc
}

func newHealthCollector(borrow jobs.Borrow) *healthCollector {
	labels := []string{"provider", "realm"}
	return &healthCollector{
		borrow:     borrow,
		up:         prometheus.NewDesc("x_adapter_provider_up", "Whether the login is valid, and the last model list and the last generation succeeded.", labels, nil),
		configured: prometheus.NewDesc("x_adapter_provider_configured", "Whether the user has set the provider up.", labels, nil),
		expiry:     prometheus.NewDesc("x_adapter_credential_expiry_timestamp_seconds", "When the user must sign in again; 0 if unknown.", labels, nil),
	}
}

func (c *healthCollector) Describe(out chan<- *prometheus.Desc) {
	out <- c.up
	out <- c.configured
	out <- c.expiry
}

func (c *healthCollector) Collect(out chan<- prometheus.Metric) {
	set, done := c.borrow()
	defer done()
	if set == nil {
		return
	}
	for _, health := range set.Health() {
		out <- gauge(c.up, oneIf(health.Up), health.Provider, health.Realm)
		out <- gauge(c.configured, oneIf(health.Configured), health.Provider, health.Realm)
		out <- gauge(c.expiry, timestamp(health.Expires), health.Provider, health.Realm)
	}
}
