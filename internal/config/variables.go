package config

import (
	"strings"
	"time"
)

// Variable ties an environment variable to a TOML key.
type Variable struct {
	Name, Key string
	// Unit is what a bare number counts, when the key is a duration.
	Unit time.Duration
}

// doubaoModel names the default model without its provider's prefix.
const doubaoModel = "X_ADAPTER_DOUBAO_MODEL"

// value returns what the variable sets its key to, or "" if it is not set.
func (v Variable) value(getenv func(string) string) string {
	value := strings.TrimSpace(getenv(v.Name))
	if v.Name == doubaoModel && value != "" {
		return "doubao-" + strings.TrimPrefix(value, "doubao-")
	}
	return value
}

// Variables lists every variable that sets a key. Where two set the same key,
// the later one wins.
func Variables() []Variable {
	const ms = time.Millisecond
	table := []Variable{
		{doubaoModel, "default_model", 0},
		{"X_ADAPTER_DEFAULT_MODEL", "default_model", 0},
		{"X_ADAPTER_REASONING_PROJECTION", "reasoning_projection", 0},
		{"X_ADAPTER_DATA_DIR", "data_dir", 0},
		{"X_ADAPTER_RUNTIME_DIR", "runtime_dir", 0},
		{"X_ADAPTER_CONFIG_PATH", "visibility_file", 0},

		{"X_ADAPTER_HOST", "server.host", 0},
		{"X_ADAPTER_PORT", "server.port", 0},
		{"X_ADAPTER_CLIENT_TOKEN", "server.client_token", 0},
		{"SSE_HEARTBEAT_INTERVAL", "server.keep_alive_interval", time.Second},
		{"X_ADAPTER_SSE_HEARTBEAT_INTERVAL_MS", "server.keep_alive_interval", ms},

		{"X_ADAPTER_LOG_FILE", "log.file", 0},
		{"X_ADAPTER_LOG_RETENTION_DAYS", "log.retention_days", 0},
		{"X_ADAPTER_LOG_MAX_FILE_BYTES", "log.max_file_bytes", 0},
		{"X_ADAPTER_LOG_MAX_TOTAL_BYTES", "log.max_total_bytes", 0},
		{"X_ADAPTER_REQUEST_LOGGING", "log.requests", 0},
		{"X_ADAPTER_TOOL_SCHEMA_FAILURE_LOGGING", "log.tool_schemas", 0},

		{"X_ADAPTER_MAX_BODY_BYTES", "limits.max_body_bytes", 0},
		{"X_ADAPTER_MAX_CONTEXT_BYTES", "limits.max_context_bytes", 0},
		{"X_ADAPTER_MAX_IMAGE_BYTES", "limits.max_image_bytes", 0},
		{"X_ADAPTER_MAX_TOOL_OUTPUT_CHARS", "limits.max_tool_output_chars", 0},
		{"X_ADAPTER_MAX_INPUT_ITEMS", "limits.max_input_items", 0},
		{"X_ADAPTER_MAX_METADATA_BYTES", "limits.max_metadata_bytes", 0},
		{"X_ADAPTER_MAX_OUTPUT_TOKENS", "limits.max_output_tokens", 0},
		{"X_ADAPTER_MAX_TOOLS", "limits.max_tools", 0},
		{"X_ADAPTER_MAX_TOOL_SCHEMA_BYTES", "limits.max_tool_schema_bytes", 0},

		{"X_ADAPTER_RESPONSE_HISTORY_TTL_MS", "history.ttl", ms},
		{"X_ADAPTER_RESPONSE_HISTORY_MAX_SESSIONS", "history.max_sessions", 0},
		{"X_ADAPTER_RESPONSE_HISTORY_MAX_RECORDS_PER_SESSION", "history.max_records_per_session", 0},
		{"X_ADAPTER_RESPONSE_HISTORY_MAX_TOTAL_BYTES", "history.max_total_bytes", 0},
		{"X_ADAPTER_RESPONSE_HISTORY_MAX_REPLAY_RESPONSES", "history.max_replay_responses", 0},
		{"X_ADAPTER_RESPONSE_HISTORY_MAX_REPLAY_CHARS", "history.max_replay_chars", 0},

		{"X_ADAPTER_TRAE_DATA_DIR", "providers.trae.data_dir", 0},
		{"X_ADAPTER_TRAE_AUTH_TIMEOUT_MS", "providers.trae.auth_timeout", ms},
		{"X_ADAPTER_TRAE_REFRESH_SKEW_MS", "providers.trae.refresh_skew", ms},
		{"X_ADAPTER_TRAE_MODEL_TIMEOUT_MS", "providers.trae.model_timeout", ms},
		{"X_ADAPTER_TRAE_MODEL_CACHE_TTL_MS", "providers.trae.model_cache_ttl", ms},
		{"X_ADAPTER_TRAE_CHAT_FIRST_EVENT_TIMEOUT_MS", "providers.trae.first_event_timeout", ms},
		{"X_ADAPTER_TRAE_CHAT_IDLE_TIMEOUT_MS", "providers.trae.idle_timeout", ms},
		{"X_ADAPTER_TRAE_CHAT_TIMEOUT_MS", "providers.trae.max_duration", ms},
		{"X_ADAPTER_TRAE_CHAT_MAX_DURATION_MS", "providers.trae.max_duration", ms},
		{"X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_EVENTS", "providers.trae.max_output_events", 0},
		{"X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_BYTES", "providers.trae.max_output_bytes", 0},
		{"X_ADAPTER_TRAE_MAX_SSE_EVENT_BYTES", "providers.trae.max_sse_event_bytes", 0},

		{"X_ADAPTER_DOUBAO_DATA_DIR", "providers.doubao.data_dir", 0},
		{"X_ADAPTER_DOUBAO_CONFIG_PATH", "providers.doubao.config_path", 0},
		{"X_ADAPTER_DOUBAO_CACHE_DIR", "providers.doubao.cache_dir", 0},
		{"X_ADAPTER_DOUBAO_COOKIE", "providers.doubao.cookie", 0},
		{"X_ADAPTER_DOUBAO_COMMON_QUERY", "providers.doubao.common_query", 0},
		{"X_ADAPTER_DOUBAO_USER_AGENT", "providers.doubao.user_agent", 0},
		{"DOUBAO_BASE_URL", "providers.doubao.base_url", 0},
		{"X_ADAPTER_DOUBAO_TIMEOUT_MS", "providers.doubao.timeout", ms},
		{"DOUBAO_LOGIN_TIMEOUT_MS", "providers.doubao.login_timeout", ms},
		{"X_ADAPTER_DOUBAO_MODEL_CACHE_TTL_MS", "providers.doubao.model_cache_ttl", ms},
		{"X_ADAPTER_DOUBAO_IDLE_TIMEOUT_MS", "providers.doubao.idle_timeout", ms},
		{"X_ADAPTER_DOUBAO_MAX_SSE_EVENT_BYTES", "providers.doubao.max_sse_event_bytes", 0},
		{"DOUBAO_SESSION_TTL_MS", "providers.doubao.session_ttl", ms},
		{"DOUBAO_SESSION_MAX_ENTRIES", "providers.doubao.max_sessions", 0},
		{"X_ADAPTER_DOUBAO_TOOL_ROUTE", "providers.doubao.tool_route", 0},
		{"X_ADAPTER_DOUBAO_BUILTIN_TOOL_BRIDGE", "providers.doubao.builtin_tool_bridge", 0},
		{"X_ADAPTER_DOUBAO_TOOL_WAIT_MS", "providers.doubao.tool_wait", ms},
		{"X_ADAPTER_DOUBAO_TOOL_LIMIT_MS", "providers.doubao.tool_limit", ms},
	}
	for _, realm := range []string{"global", "cn"} {
		for _, key := range []string{
			"product_path", "client_id", "app_version", "plugin_version", "version_code", "quality",
			"web_base_url", "auth_base_url", "data_base_url",
		} {
			table = append(table, Variable{strings.ToUpper("X_ADAPTER_TRAE_" + realm + "_" + key), "providers.trae." + realm + "." + key, 0})
		}
	}
	return table
}
