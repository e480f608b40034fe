package doubaoaccount

import (
	"context"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

type recentRequest struct {
	Limit               int           `json:"limit"`
	Filter              recentFilter  `json:"filter"`
	MessageCountPerConv int           `json:"message_count_per_conv"`
	APIVersion          int           `json:"api_version"`
	ConvVersion         int           `json:"conv_version"`
	Direction           int           `json:"direction"`
	Option              recentOptions `json:"option"`
}

type recentFilter struct {
	ConversationType []int `json:"conversation_type"`
	ProjectFilter    int   `json:"project_filter"`
	DeviceFilter     int   `json:"device_filter"`
}

type recentOptions struct {
	NotNeedMessage           bool  `json:"not_need_message"`
	NeedCompleteConversation bool  `json:"need_complete_conversation"`
	NeedCocoBot              bool  `json:"need_coco_bot,omitzero"`
	NeedPCPinChain           bool  `json:"need_pc_pin_chain,omitzero"`
	PCPinQueryType           int   `json:"pc_pin_query_type,omitzero"`
	ExcludeArchive           bool  `json:"exclude_archive"`
	OnlyArchive              *bool `json:"only_archive,omitzero"`
}

// Check asks Doubao whether it accepts the login. It changes nothing there.
func (c *Client) Check(ctx context.Context) error {
	_, err := c.recent(ctx, 1, recentOptions{})
	return err
}

// RecentConversation returns the ID of a recent conversation with Doubao Work, or
// "" if there is none.
func (c *Client) RecentConversation(ctx context.Context) (string, error) {
	return c.recent(ctx, 10, recentOptions{NeedCocoBot: true, NeedPCPinChain: true, PCPinQueryType: 1, OnlyArchive: new(false)})
}

func (c *Client) recent(ctx context.Context, limit int, options recentOptions) (string, error) {
	options.NotNeedMessage, options.NeedCompleteConversation, options.ExcludeArchive = true, true, true
	request := recentRequest{Limit: limit, Filter: recentFilter{DeviceFilter: 1}, APIVersion: 1, Direction: 3, Option: options}
	var reply struct {
		Chain struct {
			Cells []struct {
				Conversation struct {
					ID    jsonx.Value `json:"conversation_id"`
					BotID jsonx.Value `json:"bot_id"`
				} `json:"conversation"`
			} `json:"cells"`
		} `json:"pull_recent_conv_chain_downlink_body"`
	}
	if err := c.IM(ctx, "/im/chain/recent_conv", 3200, "", "pull_recent_conv_chain_uplink_body", request, &reply); err != nil {
		return "", err
	}
	for _, cell := range reply.Chain.Cells {
		if id := nonZero(cell.Conversation.ID); id != "" && jsonx.Text(cell.Conversation.BotID) == BotID {
			return id, nil
		}
	}
	return "", nil
}
