//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// editorPage asks the gateway as a web editor does, and shows the reply or the browser's refusal.
const editorPage = `<body><script>
const request = new XMLHttpRequest();
request.open("POST", %q, false);
request.setRequestHeader("Authorization", "Bearer " + %q);
request.setRequestHeader("Content-Type", "application/json");
try {
  request.send(JSON.stringify({model: %q, messages: [{role: "user", content: "Hello"}]}));
  document.body.textContent = JSON.parse(request.responseText).choices[0].message.content + " " + request.getResponseHeader("X-Request-Id");
} catch (error) {
  document.body.textContent = error.name;
}
</script>`

func TestABrowserLetsOnlyAnAllowedOriginCallAnAllowedHost(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	endpoint := declareEndpoint(t, h, sim.Say("Welcome."))
	pages := httptest.NewUnstartedServer(nil)
	_, pagePort, _ := strings.Cut(pages.Listener.Addr().String(), ":")
	allowing := fmt.Sprintf("\n[server]\nclient_token = %q\nallowed_hosts = ['gateway.test']\nallowed_origins = ['http://editor.test:%s']\n", clientKey, pagePort)
	const file = ".x-adapter/config.toml"
	check(t, os.WriteFile(filepath.Join(h.Dir, file), []byte(h.read(t, file)+allowing), 0o600))
	address, err := url.Parse(h.serve(t).URL)
	check(t, err)
	pages.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, editorPage, "http://gateway.test:"+address.Port()+"/v1/chat/completions", clientKey, endpoint.model)
	})
	pages.Start()
	defer pages.Close()

	chromium := need(t, "chromium", "install the package chromium")
	for name, want := range map[string]string{"editor.test": "<body>Welcome. xa_", "other.test": "<body>NetworkError"} {
		shown := h.run(t, "", chromium, "--headless", "--no-sandbox", "--host-resolver-rules=MAP *.test 127.0.0.1", "--dump-dom", "http://"+name+":"+pagePort)
		if !strings.Contains(shown, want) {
			t.Errorf("a page of %s shows %q, want %q", name, shown, want)
		}
	}
}
