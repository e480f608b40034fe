package doubaoaccount

import (
	"context"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Check asks Doubao whether it accepts the login, by listing one conversation. It changes nothing there.
func (c *Client) Check(ctx context.Context) error {
	const query = `{"limit":1,"filter":{"conversation_type":[],"project_filter":0,"device_filter":1},` +
		`"message_count_per_conv":0,"api_version":1,"conv_version":0,"direction":3,` +
		`"option":{"not_need_message":true,"need_complete_conversation":true,"exclude_archive":true}}`
	return c.IM(ctx, "/im/chain/recent_conv", 3200, "", "pull_recent_conv_chain_uplink_body", jsonx.Value(query), &struct{}{})
}
