// Package config loads the settings: defaults, then the TOML file, then the
// environment, then flags. It never writes the user's file.
package config

import (
	"net"
	"path/filepath"
	"strconv"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// Config is one snapshot of the settings. Nothing modifies it once it is loaded.
type Config struct {
	DefaultModel        string `setting:"default_model"`
	HostedTools         string `setting:"hosted_tools" oneof:"drop refuse"`
	ReasoningProjection string `setting:"reasoning_projection" oneof:"dual summary raw"`

	DataDir        string `setting:"data_dir,path"`
	RuntimeDir     string `setting:"runtime_dir,path"`
	VisibilityFile string `setting:"visibility_file,path"`

	Server  Server            `setting:"server"`
	Network Network           `setting:"network"`
	Log     Log               `setting:"log"`
	Limits  Limits            `setting:"limits"`
	History History           `setting:"history"`
	Update  Update            `setting:"update"`
	Aliases map[string]string `setting:"aliases"`

	// Chains are the aliases that are lists of model IDs. Aliases has only the others.
	Chains map[string][]string `setting:"-"`
	// Providers are the implicit ones in the order of their factories, then the declared ones by ID.
	Providers []Provider `setting:"-"`
	// File is the TOML file, which need not exist.
	File string `setting:"-"`
	// HasText is false if File is missing or blank.
	HasText bool `setting:"-"`
	// Variables are all that could have set a key.
	Variables []Variable `setting:"-"`

	layers []layer
}

// Server is the listening side.
type Server struct {
	Host              string        `setting:"host" oneof:"127.0.0.1 localhost ::1"`
	Port              int           `setting:"port"`
	ClientToken       string        `setting:"client_token,secret"`
	AllowedHosts      []string      `setting:"allowed_hosts"`
	AllowedOrigins    []string      `setting:"allowed_origins"`
	KeepAliveInterval time.Duration `setting:"keep_alive_interval"`
	ReadTimeout       time.Duration `setting:"read_timeout"`
	WriteTimeout      time.Duration `setting:"write_timeout"`
	DrainTimeout      time.Duration `setting:"drain_timeout"`
}

// Network is the way to the upstreams.
type Network struct {
	Proxy   string `setting:"proxy,secret"`
	NoProxy string `setting:"no_proxy"`
	CAFile  string `setting:"ca_file,path"`
}

// Update is where new versions come from.
type Update struct {
	// Registry may hold a password or a token.
	Registry string `setting:"registry,secret"`
}

// Log is the JSONL log.
type Log struct {
	File          string `setting:"file,path"`
	RetentionDays int    `setting:"retention_days"`
	MaxFileBytes  int    `setting:"max_file_bytes"`
	MaxTotalBytes int    `setting:"max_total_bytes"`
	Requests      bool   `setting:"requests"`
	ToolSchemas   bool   `setting:"tool_schemas"`
}

// Limits bound one request and its reply, and all requests at once. Zero turns a limit off.
type Limits struct {
	BodyBytes       int `setting:"max_body_bytes"`
	ContextBytes    int `setting:"max_context_bytes"`
	ImageBytes      int `setting:"max_image_bytes"`
	ToolOutputChars int `setting:"max_tool_output_chars"`
	InputItems      int `setting:"max_input_items"`
	MetadataBytes   int `setting:"max_metadata_bytes"`
	OutputTokens    int `setting:"max_output_tokens"`
	Tools           int `setting:"max_tools"`
	ToolSchemaBytes int `setting:"max_tool_schema_bytes"`
	ReplyBytes      int `setting:"max_reply_bytes"`
	Streams         int `setting:"max_streams"`
	HeldBytes       int `setting:"max_held_bytes"`
}

// History bounds what is kept for previous_response_id. Zero turns a limit off.
type History struct {
	TTL               time.Duration `setting:"ttl"`
	Sessions          int           `setting:"max_sessions"`
	RecordsPerSession int           `setting:"max_records_per_session"`
	TotalBytes        int           `setting:"max_total_bytes"`
	ReplayResponses   int           `setting:"max_replay_responses"`
	ReplayChars       int           `setting:"max_replay_chars"`
}

// Provider is one [providers.<id>] table, ready for its factory.
type Provider struct {
	ID       string
	Factory  providers.Factory
	Settings any
	// Common is nil for an implicit provider.
	Common *Common
}

const mebibyte = 1 << 20

// Defaults returns the settings of an empty file. Paths are derived by Load.
func Defaults() *Config {
	return &Config{
		DefaultModel:        "doubao-work-auto",
		HostedTools:         "drop",
		ReasoningProjection: "dual",
		Server: Server{
			Host:              "127.0.0.1",
			Port:              10100,
			KeepAliveInterval: 30 * time.Second,
			ReadTimeout:       30 * time.Second,
			WriteTimeout:      30 * time.Second,
			DrainTimeout:      15 * time.Second,
		},
		Log: Log{RetentionDays: 7, MaxFileBytes: 10 * mebibyte, MaxTotalBytes: 64 * mebibyte, Requests: true, ToolSchemas: true},
		Limits: Limits{
			BodyBytes: 32 * mebibyte, ContextBytes: 32 * mebibyte, ImageBytes: 10 * mebibyte, ReplyBytes: 32 * mebibyte,
			Streams: 2048, HeldBytes: 128 * mebibyte,
		},
		History: History{Sessions: 200, RecordsPerSession: 200, TotalBytes: 128 * mebibyte},
	}
}

// StopTimeout is the longest that a shutdown can take: the drain, then whatever a
// provider must not abandon, such as a token rotation. To kill sooner can lose a login.
func (c *Config) StopTimeout() time.Duration {
	var closing time.Duration
	for _, provider := range c.Providers {
		if slow, ok := provider.Settings.(interface{ CloseTimeout() time.Duration }); ok {
			closing = max(closing, slow.CloseTimeout())
		}
	}
	return c.Server.DrainTimeout + closing + 10*time.Second
}

// Address is the host and port to listen on.
func (s Server) Address() string {
	host := s.Host
	if host == "localhost" {
		host = "127.0.0.1" // whatever /etc/hosts says
	}
	return net.JoinHostPort(host, strconv.Itoa(s.Port))
}

// LogDir holds the output of a gateway that has no terminal.
func (c *Config) LogDir() string { return filepath.Join(c.DataDir, "logs") }

// StderrLog is where the stderr of a detached gateway goes.
func (c *Config) StderrLog() string { return filepath.Join(c.LogDir(), "x-adapter.stderr.log") }

// Invalid returns the error for a problem in the settings.
func Invalid(message, hint string) *providers.Error {
	return &providers.Error{Kind: providers.KindBadRequest, Code: "invalid_config", Message: message, Hint: hint}
}
