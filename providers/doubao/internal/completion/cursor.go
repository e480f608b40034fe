package completion

import (
	"context"
	"strconv"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const botConversation = 3

// Cursor is the end of a conversation, where the next message goes.
type Cursor struct {
	ConversationID string

	sectionID string
	index     int64
}

// FindCursor asks the service, since the user may have gone on in its own page.
func FindCursor(ctx context.Context, client *doubaoaccount.Client, conversationID string) (*Cursor, error) {
	query := jsonx.Value(`{"conversation_id":` + string(jsonx.Marshal(conversationID)) + `,"anchor_index":9007199254740991,"conversation_type":3,` +
		`"direction":1,"limit":20,"ext":{},"filter":{"index_list":[]},"evaluate_ab_params":"","evaluate_common_params":""}`)
	var reply struct {
		Chain struct {
			Messages []struct {
				Index   jsonx.Value `json:"index_in_conv"`
				Section jsonx.Value `json:"section_id"`
			} `json:"messages"`
		} `json:"pull_singe_chain_downlink_body"` // the service's spelling
	}
	if err := client.IM(ctx, "/im/chain/single", 3100, conversationID, "pull_singe_chain_uplink_body", query, &reply); err != nil {
		return nil, err
	}
	cursor := &Cursor{ConversationID: conversationID}
	for _, message := range reply.Chain.Messages {
		if index, err := strconv.ParseInt(jsonx.Text(message.Index), 10, 64); err == nil && index >= cursor.index {
			cursor.index = index
			cursor.sectionID = idOf(message.Section)
		}
	}
	return cursor, nil
}

// SetModel changes the model or the effort of a conversation.
func SetModel(ctx context.Context, client *doubaoaccount.Client, conversationID string, model Model) error {
	change := struct {
		ID      string `json:"conversation_id"`
		Type    int    `json:"conversation_type"`
		BotType int    `json:"bot_conversation_type"`
		Mode    string `json:"mode_id"`
		Key     string `json:"model_item_key"`
		Effort  string `json:"reasoning_effort"`
	}{
		ID: conversationID, Type: botConversation, BotType: botConversation,
		Mode: workMode, Key: model.Key, Effort: strconv.Itoa(model.Effort),
	}
	var reply struct {
		Result struct {
			Success bool `json:"success"`
		} `json:"modify_conversation_downlink_body"`
	}
	if err := client.IM(ctx, "/im/conversation/modify", 1114, conversationID, "modify_conversation_uplink_body", change, &reply); err != nil {
		return err
	}
	if !reply.Result.Success {
		refusal := client.Invalid("no confirmation that the conversation's model has changed")
		refusal.Code = "upstream_response_error"
		refusal.Hint = "keep the earlier model, or start a new conversation"
		return refusal
	}
	return nil
}

// idOf reads one of the service's IDs, of which "0" means none.
func idOf(value jsonx.Value) string {
	if id := jsonx.Text(value); id != "0" {
		return id
	}
	return ""
}
