package chatapi_test

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

// The requests are encoded, and never sent.
func TestThinkingIsTurnedOffInTheVendorsWords(t *testing.T) {
	for host, want := range map[string]string{
		"api.deepseek.com":       `"thinking":{"type":"disabled"}`,
		"dashscope.aliyuncs.com": `"enable_thinking":false`,
		"xyz.ai":                 `"reasoning_effort":"none"`,
	} {
		settings := endpoint.Defaults()
		settings.BaseURL = "https://" + host
		remote, err := endpoint.Open(providers.Env{ID: "e"}, settings, "")
		if err != nil {
			t.Fatal(err)
		}
		body := string(chatapi.New(remote, "chat").Encode(&adjust.Draft{Request: providers.Request{Protocol: providers.Responses, Effort: "none"}}).Body)
		if !strings.Contains(body, want) || strings.Count(body, "thinking")+strings.Count(body, "reasoning_effort") != 1 {
			t.Errorf("%s gets %s", host, body)
		}
	}
}
