// Package completion sends one message to Doubao Work, and reads its reply.
package completion

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	textBlock = 10000
	workMode  = "3"
	// customItem is the menu item that most models share.
	customItem = 10001
)

// Model is a model with its effort, in the service's terms.
type Model struct {
	Key, ProviderID string
	Effort          int
	// ItemID is the model's item in the menu, or zero if that names none.
	ItemID int64
	// Extra is the menu's model_extra_params as a JSON object, or empty.
	Extra string
}

// item is what the deep_think fields hold, in spite of their names.
func (m Model) item() int64 {
	if m.ItemID != 0 {
		return m.ItemID
	}
	if digit, err := strconv.ParseInt(m.Key, 10, 64); err == nil && len(m.Key) == 1 {
		return digit
	}
	return customItem
}

func (m Model) extraParams() jsonx.Value {
	if m.Extra != "" {
		return jsonx.Value(m.Extra)
	}
	params := struct {
		Window     string `json:"total_window_size"`
		Type       string `json:"model_type,omitzero"`
		ProviderID string `json:"provider_id,omitzero"`
	}{Window: "256000", ProviderID: m.ProviderID}
	if m.ProviderID != "" {
		params.Type = "custom"
	}
	return jsonx.Marshal(params)
}

// Request is one message.
type Request struct {
	Prompt string
	Model  Model
	// Cursor is nil for the first message of a new conversation.
	Cursor *Cursor
	// Sandbox is nil unless the message offers the client's tools.
	Sandbox *Sandbox
	// RuntimeChanged says that the conversation's last message differed in that.
	RuntimeChanged bool
}

type body struct {
	Meta struct {
		LocalID        string `json:"local_conversation_id"`
		ConversationID string `json:"conversation_id"`
		BotID          string `json:"bot_id"`
		SectionID      string `json:"last_section_id"`
		Index          *int64 `json:"last_message_index"`
	} `json:"client_meta"`
	Messages    [1]outgoing `json:"messages"`
	Option      option      `json:"option"`
	UserContext []struct{}  `json:"user_context"`
	Ext         ext         `json:"ext"`
}

type outgoing struct {
	ID     string `json:"local_message_id"`
	Blocks [1]struct {
		Type    int    `json:"block_type"`
		ID      string `json:"block_id"`
		Content struct {
			Text struct {
				Text string `json:"text"`
			} `json:"text_block"`
		} `json:"content"`
	} `json:"content_block"`
	Status int `json:"message_status"`
}

type option struct {
	CreatedMillis int64       `json:"create_time_ms"`
	AgentMode     int         `json:"agent_mode"`
	Item          int64       `json:"need_deep_think"`
	Create        bool        `json:"need_create_conversation"`
	UniqueKey     string      `json:"unique_key"`
	InitOption    jsonx.Value `json:"conversation_init_option,omitzero"`
	InitExt       initExt     `json:"conversation_init_ext,omitzero"`
	EventOptions  jsonx.Value `json:"sse_recv_event_options"`
	LazyFetch     bool        `json:"support_lazy_fetch_stream"`
	Task          jsonx.Value `json:"general_task_param"`
	Recovery      struct {
		IsRecovery     bool  `json:"is_recovery"`
		CreatedSeconds int64 `json:"req_create_time_sec"`
		Scene          int   `json:"append_sse_event_scene"`
	} `json:"recovery_option"`
	Model struct {
		Key    string      `json:"model_item_key"`
		Extra  jsonx.Value `json:"model_extra_params"`
		Effort int         `json:"reasoning_effort"`
	} `json:"model_config"`
	Aggregate aggregate `json:"aggregate_params"`
}

type initExt struct {
	AgentTask string `json:"agent_task_param"`
	Key       string `json:"model_item_key"`
	Effort    string `json:"reasoning_effort"`
	Mode      string `json:"mode_id"`
}

type aggregate struct {
	ConversationMode string `json:"conversation_mode"`
	Mode             string `json:"mode_id"`
	Key              string `json:"model_item_key"`
	AgentMode        string `json:"agent_mode"`
	Effort           string `json:"reasoning_effort"`
	ProviderID       string `json:"provider_id"`
}

type ext struct {
	Task         string `json:"general_task_param"`
	Item         string `json:"use_deep_think"`
	AgentMode    string `json:"agent_mode"`
	IsFinish     string `json:"is_finish"`
	FirstMet     string `json:"sub_conv_firstmet_type"`
	CollectionID string `json:"collection_id"`
	Credits      string `json:"commerce_credit_config_enable"`
	InitOption   string `json:"conversation_init_option,omitzero"`
}

// body has every field that the service's own page sends. With fewer, a message has
// been seen to land in another conversation.
func (r *Request) body(now time.Time) *body {
	var b body
	b.Meta.LocalID = fmt.Sprintf("local_%d_%d", now.UnixMilli(), rand.Uint32())
	b.Meta.BotID = doubaoaccount.BotID

	message := &b.Messages[0]
	message.ID = uuid.NewString()
	block := &message.Blocks[0]
	block.Type = textBlock
	block.ID = uuid.NewString()
	block.Content.Text.Text = r.Prompt

	task := r.task(message.ID)
	effort := strconv.Itoa(r.Model.Effort)
	o := &b.Option
	*o = option{
		CreatedMillis: now.UnixMilli(), AgentMode: 1, Item: r.Model.item(), UniqueKey: uuid.NewString(),
		EventOptions: jsonx.Value(`{"support_chunk_delta":true}`), LazyFetch: true, Task: jsonx.Marshal(task),
		Aggregate: aggregate{Mode: workMode, Key: r.Model.Key, AgentMode: "1", Effort: effort, ProviderID: r.Model.ProviderID},
	}
	o.Recovery.CreatedSeconds = now.Unix()
	o.Model.Key = r.Model.Key
	o.Model.Effort = r.Model.Effort
	o.Model.Extra = r.Model.extraParams()
	b.Ext = ext{Task: string(o.Task), Item: strconv.FormatInt(o.Item, 10), AgentMode: "1", IsFinish: "1", FirstMet: "1", Credits: "0"}

	if cursor := r.Cursor; cursor != nil {
		b.Meta.ConversationID = cursor.ConversationID
		b.Meta.SectionID = cursor.sectionID
		b.Meta.Index = &cursor.index
		return &b
	}
	b.Ext.InitOption = `{"project_id":"","need_ack_conversation":true}`
	o.Create = true
	o.InitOption = jsonx.Value(b.Ext.InitOption)
	o.InitExt = initExt{AgentTask: string(jsonx.Marshal(task.Agent)), Key: r.Model.Key, Effort: effort, Mode: workMode}
	return &b
}

func (r *Request) conversationID() string {
	if r.Cursor == nil {
		return ""
	}
	return r.Cursor.ConversationID
}
