package config

import (
	"strings"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// Variable ties an environment variable to a TOML key.
type Variable struct {
	Name, Key string
	// Unit is what a bare number counts, when the key is a duration.
	Unit time.Duration
	// prefix starts the value, whether or not the user wrote it.
	prefix string
}

// value returns what the variable sets its key to, or "" if it is not set.
func (v Variable) value(getenv func(string) string) string {
	value := strings.TrimSpace(getenv(v.Name))
	if value == "" {
		return ""
	}
	return v.prefix + strings.TrimPrefix(value, v.prefix)
}

// Variables lists every variable that sets a key, with those of the factories. Where two
// set the same key, the later one wins.
func Variables(factories []providers.Factory) (all []Variable) {
	for _, factory := range factories {
		if !factory.Implicit {
			continue
		}
		for _, own := range factory.Variables {
			variable := Variable{Name: own.Name, Key: "providers." + factory.Type + "." + own.Key, Unit: own.Unit}
			if own.Key == "default_model" {
				variable.Key = own.Key
				variable.prefix = factory.Type + "-"
			}
			all = append(all, variable)
		}
	}
	return append(all, coreVariables()...)
}

func coreVariables() []Variable {
	const ms = time.Millisecond
	return []Variable{
		{Name: "X_ADAPTER_DEFAULT_MODEL", Key: "default_model"},
		{Name: "X_ADAPTER_REASONING_PROJECTION", Key: "reasoning_projection"},
		{Name: "X_ADAPTER_DATA_DIR", Key: "data_dir"},
		{Name: "X_ADAPTER_RUNTIME_DIR", Key: "runtime_dir"},
		{Name: "X_ADAPTER_CONFIG_PATH", Key: "visibility_file"},

		{Name: "X_ADAPTER_HOST", Key: "server.host"},
		{Name: "X_ADAPTER_PORT", Key: "server.port"},
		{Name: "X_ADAPTER_CLIENT_TOKEN", Key: "server.client_token"},
		{Name: "SSE_HEARTBEAT_INTERVAL", Key: "server.keep_alive_interval", Unit: time.Second},
		{Name: "X_ADAPTER_SSE_HEARTBEAT_INTERVAL_MS", Key: "server.keep_alive_interval", Unit: ms},

		{Name: "X_ADAPTER_LOG_FILE", Key: "log.file"},
		{Name: "X_ADAPTER_LOG_RETENTION_DAYS", Key: "log.retention_days"},
		{Name: "X_ADAPTER_LOG_MAX_FILE_BYTES", Key: "log.max_file_bytes"},
		{Name: "X_ADAPTER_LOG_MAX_TOTAL_BYTES", Key: "log.max_total_bytes"},
		{Name: "X_ADAPTER_REQUEST_LOGGING", Key: "log.requests"},
		{Name: "X_ADAPTER_TOOL_SCHEMA_FAILURE_LOGGING", Key: "log.tool_schemas"},

		{Name: "X_ADAPTER_MAX_BODY_BYTES", Key: "limits.max_body_bytes"},
		{Name: "X_ADAPTER_MAX_CONTEXT_BYTES", Key: "limits.max_context_bytes"},
		{Name: "X_ADAPTER_MAX_IMAGE_BYTES", Key: "limits.max_image_bytes"},
		{Name: "X_ADAPTER_MAX_TOOL_OUTPUT_CHARS", Key: "limits.max_tool_output_chars"},
		{Name: "X_ADAPTER_MAX_INPUT_ITEMS", Key: "limits.max_input_items"},
		{Name: "X_ADAPTER_MAX_METADATA_BYTES", Key: "limits.max_metadata_bytes"},
		{Name: "X_ADAPTER_MAX_OUTPUT_TOKENS", Key: "limits.max_output_tokens"},
		{Name: "X_ADAPTER_MAX_TOOLS", Key: "limits.max_tools"},
		{Name: "X_ADAPTER_MAX_TOOL_SCHEMA_BYTES", Key: "limits.max_tool_schema_bytes"},

		{Name: "X_ADAPTER_RESPONSE_HISTORY_TTL_MS", Key: "history.ttl", Unit: ms},
		{Name: "X_ADAPTER_RESPONSE_HISTORY_MAX_SESSIONS", Key: "history.max_sessions"},
		{Name: "X_ADAPTER_RESPONSE_HISTORY_MAX_RECORDS_PER_SESSION", Key: "history.max_records_per_session"},
		{Name: "X_ADAPTER_RESPONSE_HISTORY_MAX_TOTAL_BYTES", Key: "history.max_total_bytes"},
		{Name: "X_ADAPTER_RESPONSE_HISTORY_MAX_REPLAY_RESPONSES", Key: "history.max_replay_responses"},
		{Name: "X_ADAPTER_RESPONSE_HISTORY_MAX_REPLAY_CHARS", Key: "history.max_replay_chars"},
	}
}
