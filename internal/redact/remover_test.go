package redact

import (
	"fmt"
	"strings"
	"testing"
)

func TestRemove(t *testing.T) {
	const key = "sk-FAKE/0123456789+abcdefghij"
	var set Set
	set.Add(key, `p&ss"word`, "x", "7001234567")
	set.AddURL("http://alice-w:FAKE%40pass@proxy.example:8080/?token=FAKE-query&api-version=2024-10-21&mode=strict")
	set.AddNamed("Cookie", "sid=FAKE%7Ccookie; theme=darkest")
	set.AddNamed("type", "enabled")
	set.AddNamed("X-Auth", "letmein")
	set.AddNamed("HTTP-Referer", "https://github.com/example/project")
	set.AddFields(`{"user_id":"u-12345678","user":"assistant"}`)
	remover := set.Remover()

	for _, tt := range []struct{ name, text, want string }{
		{"whole", "bad key " + key + ".", "bad key <redacted>."},
		{"its start", "bad key " + key[:18] + "...", "bad key <redacted>..."},
		{"escaped for JSON", `"sk-FAKE\/0123456789+abcdefghij" "p\u0026ss\"word"`, `"<redacted>" "<redacted>"`},
		{"escaped for a URL", "?k=sk-FAKE%2F0123456789%2Babcdefghij&", "?k=<redacted>&"},
		{"of a URL", "alice-w FAKE@pass YWxpY2UtdzpGQUtFQHBhc3M= FAKE-query", "<redacted> <redacted> <redacted> <redacted>"},
		{"a cookie, decoded", "FAKE|cookie", "<redacted>"},
		{"a word under a telling name", "letmein", "<redacted>"},
		{"a field's value in a sentence", "u-12345678 is blocked", "<redacted> is blocked"},
		{
			"in deltas",
			"data: {\"id\":\"1\",\"t\":\"is sk-FAKE/01\"}\n\ndata: {\"id\":\"1\",\"t\":\"23456789+a\"}\n\ndata: {\"id\":\"1\",\"t\":\"bcdefghij!\"}\n",
			"data: {\"id\":\"1\",\"t\":\"is <redacted>\"}\n\ndata: {\"id\":\"1\",\"t\":\"<redacted>\"}\n\ndata: {\"id\":\"1\",\"t\":\"<redacted>!\"}\n",
		},
		{"private fields", `{"deviceId" : "a\\", "uid":42,"n":1}`, `{"deviceId" : "<redacted>", "uid":"<redacted>","n":1}`},
		{"a private number in quoted JSON", `{"p":"{\"uid\":42}"}`, `{"p":"{\"uid\":\"<redacted>\"}"}`},
		{"a secret as a number", `{"owner":7001234567,"n":"7001234567"}`, `{"owner":"<redacted>","n":"<redacted>"}`},
		{"JSON as a private value", `{"user_id":"{\"a\":\"b\"}","n":"m"}`, `{"user_id":"<redacted>","n":"m"}`},
		{"a private field in quoted JSON", `{"p":"{\"device_name\":\"a\\\"b\",\"n\":\"m\"}"}`, `{"p":"{\"device_name\":\"<redacted>\",\"n\":\"m\"}"}`},
		{"a private field that is cut", `{"api_key":"abc`, `{"api_key":"<redacted>`},
	} {
		if got := remover.Remove(tt.text); got != tt.want {
			t.Errorf("%s: got %s\nwant %s", tt.name, got, tt.want)
		}
	}
	for _, harmless := range []string{
		"x: enabled, strict, darkest, assistant, 2024-10-21, proxy.example:8080, https://github.com/example/project?tab=1",
		`{"role":"user","properties":{"user_id":{"type":"string"}},"local_device_id":""}`,
	} {
		if got := remover.Remove(harmless); got != harmless {
			t.Errorf("%s became %s", harmless, got)
		}
	}
}

func FuzzRemoveLeavesNoSecret(f *testing.F) {
	f.Add(`{"a":"`, `"}`, "SK-FAKE-KEY")
	f.Add(`\"user\":\"\\`, `":"`, "0123456789ABCDEFGHIJ")
	f.Fuzz(func(t *testing.T, before, after, secret string) {
		if len(secret) < minSecretLength || strings.ContainsAny(secret, Mask) || strings.Trim(secret, `\"`) != secret {
			t.Skip() // the mask itself, or the quotes around it, could spell it
		}
		var set Set
		set.Add(secret)
		set.AddFields(before + after)
		if got := set.Remover().Remove(before + secret + after); strings.Contains(got, secret) {
			t.Errorf("%q is still in %q", secret, got)
		}
	})
}

func BenchmarkRemove(b *testing.B) {
	var set Set
	set.Add("sk-FAKE-0123456789abcdefghijklmnop")
	var request strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&request, `{"role":"user","content":"func f%d() {\n\treturn map[string]int{\"a\": 1}\n} // some more words"},`, i)
	}
	b.SetBytes(int64(request.Len()))
	for b.Loop() {
		set.Remover().Remove(request.String())
	}
}
