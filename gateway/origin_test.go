package gateway_test

import (
	"net/http"
	"strings"
	"testing"
)

const allowingConfig = `[server]
client_token = 'sesame'
allowed_hosts = [' Host.Docker.Internal ', '127.0.0.1:8080']
allowed_origins = ['HTTPS://Editor.example:443/', 'app://obsidian.md']`

func TestOnlyTheExactAllowedHostsPass(t *testing.T) {
	r := start(t, allowingConfig, newFake("p"))
	port := r.url[strings.LastIndex(r.url, ":"):]
	for host, want := range map[string]int{
		"host.docker.internal" + port:         200,
		"HOST.docker.internal":                200,
		"127.0.0.1:8080":                      200,
		"localhost" + port:                    200,
		"host.docker.internal:1":              403,
		"localhost:8080":                      403,
		"a.host.docker.internal" + port:       403,
		"host.docker.internal.example" + port: 403,
		"docker.internal":                     400,
	} {
		if got := r.post(chatPath, hello(chatPath, "p-m"), "X-Api-Key", "sesame", "Host", host); got.status != want {
			t.Errorf("Host %s got %d, want %d: %s", host, got.status, want, got.body)
		}
	}
	r.post(chatPath, hello(chatPath, "p-m"), "Host", "127.0.0.1:8080").wantError(t, 401, "invalid_api_key")

	// The status page, opened through a forwarded port, is its own origin. It is not one at another address.
	r.get("/ui/api/state", "X-Api-Key", "sesame", "Host", "127.0.0.1:8080", "Origin", "http://127.0.0.1:8080").wantOK(t)
	r.get("/ui/api/state", "X-Api-Key", "sesame", "Origin", "http://127.0.0.1:8080").wantError(t, 403, "forbidden_origin")
}

func TestOnlyTheExactAllowedOriginsPass(t *testing.T) {
	r := start(t, allowingConfig, newFake("p"))
	for origin, allowed := range map[string]bool{
		"https://editor.example":         true,
		"app://obsidian.md":              true,
		"http://editor.example":          false,
		"https://editor.example:8443":    false,
		"https://editor.example.example": false,
		"https://a.editor.example":       false,
		"null":                           false,
	} {
		page := []string{"Origin", origin, "Sec-Fetch-Site", "cross-site"}
		preflight := r.do(http.MethodOptions, chatPath, nil, append(page, "Access-Control-Request-Method", "POST")...)
		withToken := r.post(chatPath, hello(chatPath, "p-m"), append(page, "X-Api-Key", "sesame")...)
		without := r.post(chatPath, hello(chatPath, "p-m"), page...)
		opened, socket := r.tryDial(append(page, "X-Api-Key", "sesame")...)
		if opened != nil {
			_ = opened.conn.CloseNow() // the next request waits for all earlier ones to end
		}

		got, want, shared := [4]int{preflight.status, withToken.status, without.status, socket}, [4]int{403, 403, 403, 403}, ""
		if allowed {
			want, shared = [4]int{204, 200, 401, 101}, origin
		}
		if got != want {
			t.Errorf("%s got %v, want %v", origin, got, want)
		}
		for _, reply := range []answer{preflight, withToken, without} {
			if got := reply.header.Get("Access-Control-Allow-Origin"); got != shared {
				t.Errorf("%s: a %d is shared with %q", origin, reply.status, got)
			}
		}
	}
}
