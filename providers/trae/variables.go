package trae

import (
	"strings"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func variables() []providers.Variable {
	table := []providers.Variable{
		{Name: "X_ADAPTER_TRAE_DATA_DIR", Key: "data_dir"},
		{Name: "X_ADAPTER_TRAE_AUTH_TIMEOUT_MS", Key: "auth_timeout", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_REFRESH_SKEW_MS", Key: "refresh_skew", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_MODEL_TIMEOUT_MS", Key: "model_timeout", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_MODEL_CACHE_TTL_MS", Key: "model_cache_ttl", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_CHAT_FIRST_EVENT_TIMEOUT_MS", Key: "first_event_timeout", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_CHAT_IDLE_TIMEOUT_MS", Key: "idle_timeout", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_CHAT_TIMEOUT_MS", Key: "max_duration", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_CHAT_MAX_DURATION_MS", Key: "max_duration", Unit: time.Millisecond},
		{Name: "X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_EVENTS", Key: "max_output_events"},
		{Name: "X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_BYTES", Key: "max_output_bytes"},
		{Name: "X_ADAPTER_TRAE_MAX_SSE_EVENT_BYTES", Key: "max_sse_event_bytes"},
	}
	for _, realm := range []string{"global", "cn"} {
		for _, key := range []string{
			"product_path", "client_id", "app_version", "plugin_version", "version_code", "quality",
			"web_base_url", "auth_base_url", "data_base_url",
		} {
			name := strings.ToUpper("X_ADAPTER_TRAE_" + realm + "_" + key)
			table = append(table, providers.Variable{Name: name, Key: realm + "." + key})
		}
	}
	return table
}
