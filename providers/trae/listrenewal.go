package trae

import (
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// chatFollowsWithin is how soon after a model list a chat counts as the request that waited for it.
const chatFollowsWithin = 10 * time.Second

// listRenewal is a token that was renewed to fetch the model list. A request that
// needed the list has had its one renewal, although its chat has another client.
type listRenewal struct {
	access traeaccount.Access
	listed time.Time
}

func (r *realm) noteListRenewal(c *client) {
	if c.renewed {
		r.listRenewal.Store(&listRenewal{access: c.access, listed: time.Now()})
	}
}

// takeListRenewal reports whether access was just renewed for the list. It is true for one chat only.
func (r *realm) takeListRenewal(access traeaccount.Access) bool {
	last := r.listRenewal.Swap(nil)
	return last != nil && time.Since(last.listed) < chatFollowsWithin && slices.Equal(last.access.Secrets(), access.Secrets())
}
