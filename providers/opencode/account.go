package opencode

import (
	"context"
	"net/http"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

const microCentsPerDollar = 100_000_000

// Validate reads the workspace's configuration, which every key may do. The model
// list would prove nothing, since it is public.
func (p *provider) Validate(ctx context.Context, key int) error {
	reply, _, err := p.remote.Ask(ctx, "base_url", p.remote.URL(configPath), key, nil)
	if err == nil && reply.Kind() != '{' {
		return p.remote.Invalid("something other than a workspace's configuration")
	}
	return err
}

type budget struct {
	// Limit is null for a member without one, which is not the same as absent.
	Limit jsonx.Value `json:"limit_micro_cents"`
	Spent jsonx.Value `json:"spent_micro_cents"`
}

// Quota adds up the budgets of the workspace's members.
func (p *provider) Quota(ctx context.Context, key int) (providers.Quota, error) {
	reply, status, err := p.remote.Ask(ctx, "base_url", p.remote.URL(budgetsPath), key, nil)
	if status == http.StatusForbidden {
		return providers.Quota{Unknown: endpoint.NoPermission}, nil
	}
	if err != nil {
		return providers.Quota{}, err
	}
	var budgets []budget
	if jsonx.Unmarshal(reply, &budgets) != nil {
		return providers.Quota{Unknown: "the reply is not a list of budgets"}, nil
	}
	if len(budgets) == 0 {
		return providers.Quota{Unknown: "the workspace has no budgets"}, nil
	}
	return sum(budgets), nil
}

func sum(budgets []budget) providers.Quota {
	var limits, spending float64
	unlimited := false
	for _, b := range budgets {
		limit, spent := endpoint.Number(b.Limit), endpoint.Number(b.Spent)
		switch {
		case spent == nil, limit == nil && b.Limit.Kind() != 'n':
			return providers.Quota{Unknown: "a budget has no readable limit or spending"}
		case limit == nil:
			unlimited = true
		default:
			limits += *limit
		}
		spending += *spent
	}
	quota := providers.Quota{Unit: "usd", Used: new(spending / microCentsPerDollar), Unlimited: unlimited}
	if !unlimited {
		quota.Total, quota.Remaining = new(limits/microCentsPerDollar), new(max(limits-spending, 0)/microCentsPerDollar)
	}
	return quota
}
