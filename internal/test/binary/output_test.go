package binary

import (
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
)

// These are the commands' JSON outputs, as a script reads them.

type statusResult struct {
	Running bool            `json:"running"`
	Healthy bool            `json:"healthy"`
	Daemon  *control.Daemon `json:"daemon"`
	Service *struct {
		Kind   string `json:"kind"`
		Active *bool  `json:"active"`
	} `json:"service"`
}

type modelList struct {
	Models    []listedModel    `json:"models"`
	Providers []catalog.Status `json:"providers"`
}

type listedModel struct {
	ID           string         `json:"id"`
	Provider     string         `json:"provider"`
	UpstreamID   string         `json:"upstreamId"`
	ConfigName   string         `json:"configName"`
	ModelName    string         `json:"modelName"`
	DisplayName  string         `json:"displayName"`
	IsDefault    bool           `json:"isDefault"`
	MaxInput     int            `json:"maxInputTokens,omitzero"`
	MaxOutput    int            `json:"maxOutputTokens,omitzero"`
	Window       int            `json:"contextWindowTokens,omitzero"`
	Load         *float64       `json:"modelLoad,omitzero"`
	Quota        jsonx.Value    `json:"quota,omitempty"`
	Levels       []string       `json:"supportedReasoningLevels,omitempty"`
	DefaultLevel string         `json:"defaultReasoningLevel,omitzero"`
	Inputs       []string       `json:"inputModalities"`
	Metadata     jsonx.Value    `json:"metadata,omitempty"`
	Cost         modellist.Cost `json:"cost"`
	Unsupported  string         `json:"unsupported,omitzero"`
	Hidden       *bool          `json:"hidden,omitzero"`
}

type refreshResult struct {
	control.Refreshed `json:",embed"`
	Daemon            string `json:"daemon"`
}

type connectResult struct {
	Client  string `json:"client"`
	Model   string `json:"model"`
	URL     string `json:"url"`
	Running *bool  `json:"running"`
	Written bool   `json:"written"`
	connect.Report
}
