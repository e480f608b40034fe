package chatapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

func TestAThoughtSignatureGoesBackWithItsCall(t *testing.T) {
	const signature = `"extra_content":{"google":{"thought_signature":"c2lnbmVk"}}`
	bodies := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		fmt.Fprint(w, `data: {"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"signed","arguments":"{}"},`+signature+`},`+
			`{"id":"b","function":{"name":"plain","arguments":"{}"}}]},"finish_reason":"stop"}]}`+"\n\n")
	}))
	defer server.Close()
	settings := endpoint.Defaults()
	settings.BaseURL = server.URL
	remote, err := endpoint.Open(providers.Env{ID: "e", HTTP: server.Client()}, settings, "")
	if err != nil {
		t.Fatal(err)
	}

	client, made := chatapi.New(remote, "chat"), providers.Message{Role: providers.Assistant}
	for range 2 {
		for event, err := range client.Stream(t.Context(), &providers.Request{Messages: []providers.Message{made}}) {
			if err != nil {
				t.Fatal(err)
			}
			if event.Kind == providers.Call {
				made.Parts = append(made.Parts, providers.Part{Kind: providers.CallPart, CallID: event.CallID, Name: event.Name, Text: "{}"})
			}
		}
	}
	<-bodies
	if second := <-bodies; !strings.Contains(second, `"name":"signed","arguments":"{}"},`+signature) || strings.Count(second, "extra_content") != 1 {
		t.Errorf("sent %s", second)
	}
}
