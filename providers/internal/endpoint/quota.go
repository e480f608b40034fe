package endpoint

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// NoPermission is Quota.Unknown after a 403. A key that may generate but not read
// its account is valid, so that is no error.
const NoPermission = "the key lacks permission"

// Quota implements providers.QuotaReporter with quota_path.
func (e *Endpoint) Quota(ctx context.Context, key int) (providers.Quota, error) {
	reply, status, err := e.ask(ctx, e.routes.quota, key, nil)
	if status == http.StatusForbidden {
		return providers.Quota{Unknown: NoPermission}, nil
	}
	if err != nil {
		return providers.Quota{}, err
	}
	top := fields(jsonx.Members(reply))
	both := slices.Concat(top.under("data"), top)
	quota := providers.Quota{Used: both.number("used_quota", "used")}
	if unlimited := both.flag("unlimited"); unlimited != nil && *unlimited {
		quota.Unlimited = true // a balance beside it is a placeholder, often 0
		return quota, nil
	}
	names := []string{"quota", "remaining", "balance"}
	quota.Remaining = cmp.Or(top.under("data").number(names...), top.number(names...), top.credits())
	if quota.Remaining == nil {
		quota.Unknown = "the reply of quota_path has no number under a known name, such as quota, remaining or balance"
	} else if quota.Used != nil && !math.IsInf(*quota.Remaining+*quota.Used, 0) {
		quota.Total = new(*quota.Remaining + *quota.Used)
	}
	return quota, nil
}
