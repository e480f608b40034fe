package config

// Upkeep is the keys that every declared provider has, whatever its type, since the
// gateway and not the provider acts on them.
type Upkeep struct {
	RatePerMinute int    `setting:"rate_limit_per_minute"`
	KeyOrder      string `setting:"key_order" oneof:"quota-first round-robin"`
}

func defaultUpkeep() *Upkeep { return &Upkeep{KeyOrder: "quota-first"} }

// structs returns pointers to all that the provider's table fills.
func (p Provider) structs() []any {
	if p.Upkeep == nil {
		return []any{p.Settings}
	}
	return []any{p.Settings, p.Upkeep}
}
