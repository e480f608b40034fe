package binary

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// signingEndpoint makes a signed call, and refuses its result without the signature, as Gemini does.
func signingEndpoint(t *testing.T) (toml string) {
	const signature = `"extra_content":{"google":{"thought_signature":"c2lnbmVk"}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case !strings.Contains(string(body), "tool_call_id"):
			fmt.Fprint(w, `{"choices":[{"message":{"tool_calls":[{"id":"call_1","function":{"name":"f","arguments":"{}"},`+signature+`}]}}]}`)
		case strings.Contains(string(body), signature):
			fmt.Fprint(w, `{"choices":[{"message":{"content":"the loop went on"}}]}`)
		default:
			http.Error(w, "missing thought_signature", http.StatusBadRequest)
		}
	}))
	t.Cleanup(server.Close)
	return "[providers.g]\ntype = 'openai'\nmodels = ['m']\nbase_url = '" + server.URL + "'\n"
}

func TestASignedToolLoopGoesOnAfterAReload(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	declared := signingEndpoint(t)
	h.write(t, tomlFile, declared)
	running := h.start(t)
	send := func(later string) string {
		resp, err := http.Post(running.URL+"/v1/messages", "application/json", strings.NewReader(
			`{"model":"g-m","max_tokens":99,"tools":[{"name":"f","input_schema":{"type":"object"}}],"messages":[{"role":"user","content":"hi"}`+later+`]}`))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	}
	const result = `,{"role":"assistant","content":[{"type":"tool_use","id":"call_1","name":"f","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_1","content":"ok"}]}`
	wantText(t, send(""), `"call_1"`)

	h.write(t, tomlFile, declared+"idle_timeout = '80s'\n")
	h.ok(t, "reload")
	wantText(t, send(result), "the loop went on")

	// Another server is not sent the signature.
	h.write(t, tomlFile, signingEndpoint(t))
	h.ok(t, "reload")
	wantText(t, send(result), "missing thought_signature")
}
