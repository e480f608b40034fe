package config

import "time"

// Common is the keys that every declared provider has, whatever its type, since the
// gateway and not the provider acts on them.
type Common struct {
	RatePerMinute int    `setting:"rate_limit_per_minute"`
	KeyOrder      string `setting:"key_order" oneof:"quota-first round-robin"`
	Jobs          Jobs   `setting:"jobs"`
}

// Jobs is what the gateway does for a provider without being asked each time.
type Jobs struct {
	Quota   Schedule `setting:"quota"`
	Catalog Schedule `setting:"catalog"`
	Probe   Schedule `setting:"probe"`
	CheckIn Schedule `setting:"checkin"`
	Tasks   Schedule `setting:"tasks" shortest:"5m"`

	// TaskConcurrency is how many keys work on their tasks at once; zero is all.
	TaskConcurrency int `setting:"task_concurrency"`
	// TaskRetryDelay is the wait before a claim's one retry; zero is no retry.
	TaskRetryDelay time.Duration `setting:"task_retry_delay"`
	// TaskKinds are the kinds of task that the job claims; empty is all.
	TaskKinds []string `setting:"task_kinds"`
}

func defaultCommon() *Common {
	return &Common{KeyOrder: "quota-first", Jobs: Jobs{
		Quota: "30m", Catalog: "6h", Probe: "10m", CheckIn: "24h", Tasks: Off,
		TaskConcurrency: 1, TaskRetryDelay: 30 * time.Second,
	}}
}

// structs returns pointers to all that the provider's table fills.
func (p Provider) structs() []any {
	if p.Common == nil {
		return []any{p.Settings}
	}
	return []any{p.Settings, p.Common}
}
