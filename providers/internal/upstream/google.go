package upstream

import (
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	// google starts the periods of Google's quotas in vendorErrors.
	google    = "google:"
	perDay    = "day"
	perMinute = "minute"
)

// googleQuota reads the details of Google's error: the longest period among the limits that
// were hit, and the wait. Its message, and even the wait, are the same for a day as for a minute.
func googleQuota(value jsonx.Value) (period string, wait time.Duration) {
	var details []struct {
		RetryDelay string `json:"retryDelay"`
		Violations []struct {
			QuotaID string `json:"quotaId"`
		} `json:"violations"`
	}
	if value.Kind() != '[' || jsonx.Unmarshal(value, &details) != nil {
		return "", 0
	}
	for _, detail := range details {
		wait = max(wait, parseWait(detail.RetryDelay))
		for _, violation := range detail.Violations {
			switch {
			case strings.Contains(violation.QuotaID, "PerDay"):
				period = perDay
			case strings.Contains(violation.QuotaID, "PerMinute") && period == "":
				period = perMinute
			}
		}
	}
	return period, wait
}
