package doubaosim

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// WaitTool is the tool with which a model fetches a result that was not ready.
const WaitTool = "x_adapter_wait"

const (
	cloudRuntime = 1
	localRuntime = 2

	// maxPrompt is in UTF-16 units. It lies between the longest message reported to pass and the shortest to fail.
	maxPrompt      = 259000
	maxDescription = 32000
	maxTool        = 64000
)

var localIDForm = regexp.MustCompile(`^local_\d{13}_\d+$`)

// completionBody holds what a client chooses in a completion request.
type completionBody struct {
	Meta struct {
		LocalID      string `json:"local_conversation_id"`
		Conversation string `json:"conversation_id"`
		Section      string `json:"last_section_id"`
		Index        int    `json:"last_message_index"`
	} `json:"client_meta"`
	Messages [1]struct {
		ID     string `json:"local_message_id"`
		Blocks [1]struct {
			ID      string `json:"block_id"`
			Content struct {
				Block struct{ Text string } `json:"text_block"`
			}
		} `json:"content_block"`
	}
	Option struct {
		Created  int64  `json:"create_time_ms"`
		Key      string `json:"unique_key"`
		Recovery struct {
			Created int64 `json:"req_create_time_sec"`
		} `json:"recovery_option"`
		Model struct {
			Key    string `json:"model_item_key"`
			Effort int    `json:"reasoning_effort"`
		} `json:"model_config"`
		Task task `json:"general_task_param"`
	}
}

type task struct {
	Runtime int  `json:"runtime_type"`
	Changed bool `json:"need_modify_conversation"`
	Agent   struct {
		DeviceName string `json:"device_name"`
		Workspace  string
	} `json:"agent_task_param"`
	Client struct {
		OS      string
		Sandbox string `json:"sandbox_id"`
	} `json:"client_option"`
	Input string `json:"task_input_json"`
}

type registration struct {
	ID    string `json:"connectorId"`
	Tools []tool `json:"mcpToolsList"`
}

type tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Schema      string `json:"inputSchema"`
}

func (b *completionBody) prompt() string { return b.Messages[0].Blocks[0].Content.Block.Text }

// registration is empty when the input is malformed, which the comparison then reports.
func (t task) registration() registration {
	var input struct{ LocalConnectors [1]registration }
	_ = json.Unmarshal(raw(t.Input), &input)
	return input.LocalConnectors[0]
}

// checkCompletion checks all that does not depend on the conversation's state.
func (s *Server) checkCompletion(req request, b *completionBody) error {
	model, err := s.model(b.Option.Model.Key, b.Option.Model.Effort)
	if err != nil {
		return err
	}
	if err := match(req.Body, b.expected(req.account, model)); err != nil {
		return err
	}
	for _, id := range []string{b.Messages[0].ID, b.Messages[0].Blocks[0].ID, b.Option.Key} {
		if !uuidForm.MatchString(id) || !s.firstUse(id) {
			return fmt.Errorf("%q is not a new UUID", id)
		}
	}
	if !localIDForm.MatchString(b.Meta.LocalID) || !s.firstUse(b.Meta.LocalID) {
		return fmt.Errorf("local_conversation_id %q is malformed or not new", b.Meta.LocalID)
	}
	if apart := b.Option.Created/1000 - b.Option.Recovery.Created; b.Option.Created < 1e12 || max(apart, -apart) > 60 {
		return errors.New("create_time_ms and req_create_time_sec are not one time in their units")
	}
	if size := len(utf16.Encode([]rune(b.prompt()))); size > maxPrompt || strings.TrimSpace(b.prompt()) == "" {
		return fmt.Errorf("the prompt is blank or too long, at %d characters", size)
	}
	err = req.checkReferer(b.Meta.Conversation)
	if err == nil && b.Option.Task.Runtime == localRuntime {
		return s.checkBridge(b.Option.Task, b.prompt())
	}
	return err
}

func (b *completionBody) expected(account Account, model Model) raw {
	message, key, effort := b.Messages[0], b.Option.Model.Key, b.Option.Model.Effort
	first, effortText := b.Meta.Conversation == "", strconv.Itoa(effort)
	agent, general := b.Option.Task.expected(account, message.ID, first)

	option := fill(`{"agent_mode":1,"need_deep_think":%s,"unique_key":%s,"create_time_ms":%s,"need_create_conversation":%s,
		"sse_recv_event_options":{"support_chunk_delta":true},"support_lazy_fetch_stream":true,
		"recovery_option":{"is_recovery":false,"req_create_time_sec":%s,"append_sse_event_scene":0},
		"model_config":{"model_item_key":%s,"reasoning_effort":%s,"model_extra_params":%s},
		"aggregate_params":{"conversation_mode":"","mode_id":"3","model_item_key":%s,"agent_mode":"1","reasoning_effort":%s,"provider_id":%s},
		"general_task_param":%s}`,
		model.Item, b.Option.Key, b.Option.Created, first, b.Option.Recovery.Created, key, effort, model.extraParams(), key, effortText, model.Provider, general)
	ext := fill(`{"general_task_param":%s,"use_deep_think":%s,"agent_mode":"1","is_finish":"1",
		"sub_conv_firstmet_type":"1","collection_id":"","commerce_credit_config_enable":"0"}`, string(general), strconv.Itoa(model.Item))
	cursor := fill(`{"last_section_id":%s,"last_message_index":%s}`, b.Meta.Section, b.Meta.Index)
	if first {
		const init = `{"project_id":"","need_ack_conversation":true}`
		option = join(option, fill(`{"conversation_init_option":%s,
			"conversation_init_ext":{"agent_task_param":%s,"model_item_key":%s,"reasoning_effort":%s,"mode_id":"3"}}`,
			raw(init), string(agent), key, effortText))
		ext = join(ext, fill(`{"conversation_init_option":%s}`, init))
		cursor = raw(`{"last_section_id":"","last_message_index":null}`)
	}
	meta := fill(`{"bot_id":%s,"local_conversation_id":%s,"conversation_id":%s}`, botID, b.Meta.LocalID, b.Meta.Conversation)
	return fill(`{"client_meta":%s,"option":%s,"user_context":[],"ext":%s,"messages":[{"local_message_id":%s,"message_status":0,
		"content_block":[{"block_type":10000,"block_id":%s,"content":{"text_block":{"text":%s}}}]}]}`,
		join(meta, cursor), option, ext, message.ID, message.Blocks[0].ID, b.prompt())
}

func (t task) expected(account Account, messageID string, first bool) (agent, general raw) {
	general = fill(`{"action":0,"thread_local_message_id":[%[1]s],"need_modify_conversation":%[2]s,
		"agent_task_param_change":{"runtime_changed":%[2]s,"device_changed":%[2]s,"sandbox_auth_type_changed":%[2]s}}`,
		messageID, t.Changed && !first)
	if t.Runtime != localRuntime {
		agent = raw(`{"runtime_type":1,"folder_name":"","device_name":"","workspace":"","local_app_id":"","local_device_id":""}`)
		return agent, join(general, fill(`{"runtime_type":1,"agent_task_param":%s}`, agent))
	}
	workspace := t.Agent.Workspace
	agent = fill(`{"runtime_type":2,"sandbox_auth_type":1,"local_device_id":%s,"local_app_id":%s,"device_name":%s,"workspace":%s,"folder_name":%s}`,
		account.device(), account.fullQuery()["aid"], t.Agent.DeviceName, workspace, path.Base(workspace))
	client := fill(`{"enable_sandbox":true,"os":%[1]s,"sandbox_id":%[2]s,"sandbox_auth_type":1,"client_env_id":"","workspace":%[3]s,
		"shared_folder_path":[%[3]s],"agent_workspace":{"agent_workspace":%[3]s,"local_skill_paths":[]}}`, t.Client.OS, t.Client.Sandbox, workspace)
	input := fill(`{"schema_version":1,"home_dir":%s,"project_context":{},"agents_md":{"files":[],"state":2},"localConnectors":[%s]}`,
		workspace, t.registration())
	return agent, join(general, fill(`{"runtime_type":2,"agent_task_param":%s,"client_option":%s,"task_input_json":%s}`, agent, client, string(input)))
}

func (s *Server) checkBridge(t task, prompt string) error {
	registered := t.registration()
	s.mu.Lock()
	listening := s.sandboxes[t.Client.Sandbox]
	usable := slices.Contains(s.connectors, Connector{registered.ID, bridgeName, personalSkill, true})
	s.mu.Unlock()
	switch {
	case !listening:
		return fmt.Errorf("no channel was opened for %q before the completion", t.Client.Sandbox)
	case !s.firstUse(t.Client.Sandbox):
		return errors.New("the sandbox is that of an earlier turn")
	case !usable:
		return fmt.Errorf("%q is not an enabled bridge connector", registered.ID)
	case t.Client.OS != "Linux" && t.Client.OS != "Mac":
		return fmt.Errorf("os is %q", t.Client.OS)
	case !path.IsAbs(t.Agent.Workspace) || !strings.HasPrefix(t.Agent.DeviceName, "x-adapter-"):
		return errors.New("workspace is not absolute, or device_name is not the gateway's")
	}
	return checkTools(registered.Tools, prompt)
}

func checkTools(tools []tool, prompt string) error {
	last := len(tools) - 1
	if last < 1 || tools[last].Name != WaitTool || match(raw(tools[last].Schema), raw(`{"type":"object","properties":{}}`)) != nil {
		return errors.New("mcpToolsList must hold the client's tools and then " + WaitTool)
	}
	seen := map[string]bool{"": true}
	for _, tool := range tools {
		fullName := "mcp__x_adapter_bridge__" + strings.ReplaceAll(strings.ToLower(tool.Name), "-", "_")
		description := utf8.RuneCountInString(tool.Description)
		switch {
		case seen[tool.Name]:
			return fmt.Errorf("the tool name %q is empty or repeated", tool.Name)
		case !isObject(tool.Schema):
			return fmt.Errorf("the schema of %s does not hold a JSON object", tool.Name)
		case description > maxDescription || description+utf8.RuneCountInString(tool.Schema) > maxTool:
			return fmt.Errorf("%s is so large that it would be dropped", tool.Name)
		case !strings.Contains(prompt, fullName):
			return fmt.Errorf("the prompt does not name %s, so the model cannot find it", fullName)
		}
		seen[tool.Name] = true
	}
	return nil
}

func isObject(text string) bool {
	var members map[string]raw
	return json.Unmarshal(raw(text), &members) == nil && members != nil
}

// functions are the client's tools, as a script sees them.
func (r registration) functions() (functions []sim.Function) {
	for _, tool := range r.Tools {
		if tool.Name != WaitTool {
			functions = append(functions, sim.Function{Name: tool.Name, Description: tool.Description, Schema: raw(tool.Schema)})
		}
	}
	return functions
}
