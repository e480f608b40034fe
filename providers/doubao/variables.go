package doubao

import (
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func variables() []providers.Variable {
	return []providers.Variable{
		{Name: "X_ADAPTER_DOUBAO_MODEL", Key: "default_model"},
		{Name: "X_ADAPTER_DOUBAO_DATA_DIR", Key: "data_dir"},
		{Name: "X_ADAPTER_DOUBAO_CONFIG_PATH", Key: "config_path"},
		{Name: "X_ADAPTER_DOUBAO_CACHE_DIR", Key: "cache_dir"},
		{Name: "X_ADAPTER_DOUBAO_COOKIE", Key: "cookie"},
		{Name: "X_ADAPTER_DOUBAO_COMMON_QUERY", Key: "common_query"},
		{Name: "X_ADAPTER_DOUBAO_USER_AGENT", Key: "user_agent"},
		{Name: "DOUBAO_BASE_URL", Key: "base_url"},
		{Name: "X_ADAPTER_DOUBAO_TIMEOUT_MS", Key: "timeout", Unit: time.Millisecond},
		{Name: "DOUBAO_LOGIN_TIMEOUT_MS", Key: "login_timeout", Unit: time.Millisecond},
		{Name: "X_ADAPTER_DOUBAO_MODEL_CACHE_TTL_MS", Key: "model_cache_ttl", Unit: time.Millisecond},
		{Name: "X_ADAPTER_DOUBAO_IDLE_TIMEOUT_MS", Key: "idle_timeout", Unit: time.Millisecond},
		{Name: "X_ADAPTER_DOUBAO_MAX_SSE_EVENT_BYTES", Key: "max_sse_event_bytes"},
		{Name: "DOUBAO_SESSION_TTL_MS", Key: "session_ttl", Unit: time.Millisecond},
		{Name: "DOUBAO_SESSION_MAX_ENTRIES", Key: "max_sessions"},
		{Name: "X_ADAPTER_DOUBAO_TOOL_ROUTE", Key: "tool_route"},
		{Name: "X_ADAPTER_DOUBAO_BUILTIN_TOOL_BRIDGE", Key: "builtin_tool_bridge"},
		{Name: "X_ADAPTER_DOUBAO_TOOL_WAIT_MS", Key: "tool_wait", Unit: time.Millisecond},
		{Name: "X_ADAPTER_DOUBAO_TOOL_LIMIT_MS", Key: "tool_limit", Unit: time.Millisecond},
	}
}
