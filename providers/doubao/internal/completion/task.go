package completion

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Sandbox registers the client's tools for one message, as those of a connector on this device.
type Sandbox struct {
	ID, DeviceID, AppID string
	ConnectorID         string
	// Workspace is an empty directory. The service wants one, and the tools never use it.
	Workspace string
	Tools     []Tool
}

// Tool is one registered tool.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is JSON text.
	Schema string `json:"inputSchema"`
}

const (
	cloudRuntime = 1
	localRuntime = 2
	askOnRisk    = 1
)

type task struct {
	Action     int       `json:"action"`
	MessageIDs []string  `json:"thread_local_message_id"`
	Runtime    int       `json:"runtime_type"`
	Agent      agentTask `json:"agent_task_param"`
	Change     struct {
		Runtime bool `json:"runtime_changed"`
		Device  bool `json:"device_changed"`
		Auth    bool `json:"sandbox_auth_type_changed"`
	} `json:"agent_task_param_change"`
	Modify bool          `json:"need_modify_conversation"`
	Client *clientOption `json:"client_option,omitzero"`
	Input  string        `json:"task_input_json,omitzero"`
}

type agentTask struct {
	Runtime    int    `json:"runtime_type"`
	Auth       int    `json:"sandbox_auth_type,omitzero"`
	DeviceID   string `json:"local_device_id"`
	AppID      string `json:"local_app_id"`
	DeviceName string `json:"device_name"`
	Workspace  string `json:"workspace"`
	Folder     string `json:"folder_name"`
}

type clientOption struct {
	Enabled   bool     `json:"enable_sandbox"`
	OS        string   `json:"os"`
	SandboxID string   `json:"sandbox_id"`
	Auth      int      `json:"sandbox_auth_type"`
	EnvID     string   `json:"client_env_id"`
	Workspace string   `json:"workspace"`
	Shared    []string `json:"shared_folder_path"`
	Agent     struct {
		Workspace string   `json:"agent_workspace"`
		Skills    []string `json:"local_skill_paths"`
	} `json:"agent_workspace"`
}

type taskInput struct {
	Version    int         `json:"schema_version"`
	Home       string      `json:"home_dir"`
	Project    struct{}    `json:"project_context"`
	AgentsMD   jsonx.Value `json:"agents_md"`
	Connectors []connector `json:"localConnectors"`
}

type connector struct {
	ID    string `json:"connectorId"`
	Tools []Tool `json:"mcpToolsList"`
}

func (r *Request) task(messageID string) *task {
	t := &task{MessageIDs: []string{messageID}, Runtime: cloudRuntime, Agent: agentTask{Runtime: cloudRuntime}}
	if r.RuntimeChanged {
		t.Modify = true
		t.Change.Runtime = true
		t.Change.Device = true
		t.Change.Auth = true
	}
	s := r.Sandbox
	if s == nil {
		return t
	}

	host, _ := os.Hostname() // only a label
	t.Runtime = localRuntime
	t.Agent = agentTask{
		Runtime: localRuntime, Auth: askOnRisk, DeviceID: s.DeviceID, AppID: s.AppID,
		DeviceName: "x-adapter-" + host, Workspace: s.Workspace, Folder: filepath.Base(s.Workspace),
	}
	t.Client = &clientOption{Enabled: true, OS: "Linux", SandboxID: s.ID, Auth: askOnRisk, Workspace: s.Workspace, Shared: []string{s.Workspace}}
	t.Client.Agent.Workspace = s.Workspace
	if runtime.GOOS == "darwin" {
		t.Client.OS = "Mac"
	}
	t.Input = string(jsonx.Marshal(taskInput{
		Version: 1, Home: s.Workspace, AgentsMD: jsonx.Value(`{"files":[],"state":2}`), Connectors: []connector{{ID: s.ConnectorID, Tools: s.Tools}},
	}))
	return t
}
