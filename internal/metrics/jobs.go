package metrics

import (
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/keypool"
)

// TrackJobs reports on the jobs of keeper from now on.
func (m *Metrics) TrackJobs(keeper *jobs.Keeper) { m.keeper.Store(keeper) }

// jobsCollector reads keys and jobs at each scrape, so that a series ends with its key or job.
type jobsCollector struct {
	borrow jobs.Borrow
	keeper *atomic.Pointer[jobs.Keeper]

	all                            []*prometheus.Desc
	state, failures                *prometheus.Desc
	remaining, used, limit, readAt *prometheus.Desc
	runs, paused, lastRun          *prometheus.Desc
}

func newJobsCollector(borrow jobs.Borrow, keeper *atomic.Pointer[jobs.Keeper]) *jobsCollector {
	c := &jobsCollector{borrow: borrow, keeper: keeper}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		desc := prometheus.NewDesc("x_adapter_"+name, help, append([]string{"provider"}, labels...), nil)
		c.all = append(c.all, desc)
		return desc
	}
	c.state = describe("key_state", "Whether an API key, named by its fingerprint, is in this state.", "key", "state")
	c.failures = describe("key_consecutive_failures", "Failures in a row that blamed the key.", "key")
	c.remaining = describe("quota_remaining", "What a key has left; absent if unknown.", "key", "unit")
	c.used = describe("quota_used", "What a key has spent; absent if unknown.", "key", "unit")
	c.limit = describe("quota_limit", "What a key may spend in all; absent if unknown.", "key", "unit")
	c.readAt = describe("quota_read_timestamp_seconds", "When a key's quota was last read.", "key")
	// The label is not "job", which Prometheus keeps for the scrape.
	c.runs = describe("job_runs_total", "Runs of a scheduled job that had something to do.", "name", "result")
	c.paused = describe("job_paused", "Whether a scheduled job is paused, for any key.", "name")
	c.lastRun = describe("job_last_run_timestamp_seconds", "When a scheduled job last ran; 0 if never.", "name")
	return c
}

func (c *jobsCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.all {
		out <- desc
	}
}

func (c *jobsCollector) Collect(out chan<- prometheus.Metric) {
	set, done := c.borrow()
	defer done()
	if set == nil {
		return
	}
	for _, entry := range set.Entries {
		if entry.Keys != nil {
			for _, key := range entry.Keys.Keys() {
				c.collectKey(out, entry.ID, key)
			}
		}
	}
	keeper := c.keeper.Load()
	if keeper == nil {
		return
	}
	for _, job := range keeper.Jobs(set) {
		out <- prometheus.MustNewConstMetric(c.runs, prometheus.CounterValue, float64(job.Runs-job.Failures), job.Provider, job.Job, result(true))
		out <- prometheus.MustNewConstMetric(c.runs, prometheus.CounterValue, float64(job.Failures), job.Provider, job.Job, result(false))
		out <- gauge(c.paused, oneIf(job.Paused), job.Provider, job.Job)
		out <- gauge(c.lastRun, timestamp(job.LastRun), job.Provider, job.Job)
	}
}

func (c *jobsCollector) collectKey(out chan<- prometheus.Metric, provider string, key keypool.Key) {
	for _, state := range []keypool.State{keypool.OK, keypool.Degraded, keypool.Invalid} {
		out <- gauge(c.state, oneIf(key.State == state), provider, key.Fingerprint, string(state))
	}
	out <- gauge(c.failures, float64(key.Failures), provider, key.Fingerprint)
	if key.Quota == nil {
		return
	}
	quota := *key.Quota
	if quota.Unlimited {
		quota.Remaining = new(math.Inf(1))
	}
	for desc, amount := range map[*prometheus.Desc]*float64{c.remaining: quota.Remaining, c.used: quota.Used, c.limit: quota.Total} {
		if amount != nil {
			out <- gauge(desc, *amount, provider, key.Fingerprint, strings.ToValidUTF8(quota.Unit, "\uFFFD"))
		}
	}
	out <- gauge(c.readAt, float64(key.QuotaAt.Unix()), provider, key.Fingerprint)
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// timestamp is 0 for an unknown time.
func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.Unix())
}

func oneIf(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
