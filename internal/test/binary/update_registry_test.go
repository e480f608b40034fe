package binary

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/xadapter/x-adapter/internal/test/sim/npmsim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
)

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// Each step adds a source that beats all before it, and has a registry with a version of its own.
func TestUpdateFindsTheRegistry(t *testing.T) {
	w := newUpdateFixture(t)
	wantText(t, w.update("check_failed", "no_registry").Error, "set update.registry in", tomlFile)

	steps := 0
	wantChosen := func(source string, name func(url string)) {
		t.Helper()
		steps++
		want := fmt.Sprintf("9.0.%d", steps)
		name(w.listen(&npmsim.Registry{Version: want}))
		if got := *w.update("update_available", "", "--check").LatestVersion; got != want {
			t.Fatalf("%s was passed over for the registry of %s", source, got)
		}
	}
	file := func(name string, env ...string) func(string) {
		return func(url string) {
			w.write(t, name, "registry="+url+"\n")
			w.Env = append(w.Env, env...)
		}
	}
	w.link(w.writeProgram("npm/bin/npm-cli.js", nil), "tools/npm")
	w.link(w.writeProgram("node/bin/node", nil), "tools/node")
	wantChosen("npm's own file", file("npm/npmrc"))
	wantChosen("the file beside Node.js", file("node/etc/npmrc"))
	w.write(t, "npm/npmrc", "prefix = "+w.path("brew")+"\n")
	wantChosen("the prefix in npm's own file", file("brew/etc/npmrc"))
	w.write(t, ".npmrc", "prefix=~/mine\n")
	wantChosen("the user's prefix", file("mine/etc/npmrc"))
	wantChosen("globalconfig", file("global", "NPM_CONFIG_GLOBALCONFIG="+w.path("global")))
	wantChosen("~/.npmrc", file(".npmrc"))
	wantChosen("userconfig", file("user", "npm_config_userconfig="+w.path("user")))
	wantChosen("the variable", func(url string) { w.Env = append(w.Env, "npm_config_registry="+url) })
	wantChosen("the scope", func(url string) { w.write(t, "global", "@xadapter:registry="+url) })
	wantChosen("update.registry", func(url string) { w.write(t, tomlFile, "[update]\nregistry = '"+url+"'\n") })
}

func TestUpdateIgnoresTheFileOfAProject(t *testing.T) {
	w := newUpdateFixture(t)
	w.use(releaseOf()) // in the working directory, which is no longer the home
	w.write(t, "package.json", "{}")
	w.in(t, "HOME="+w.path("home")).update("check_failed", "no_registry")
}

func TestUpdateReadsNpmrcAsPeopleWriteIt(t *testing.T) {
	w := newUpdateFixture(t)
	url := w.listen(&npmsim.Registry{Version: newerVersion, Authorization: "Bearer FAKE-token"})
	w.Env = append(w.Env, "TOKEN=FAKE-token", "ADDRESS="+url)
	fill := strings.NewReplacer("URL", url, "HOST", strings.TrimPrefix(url, "http://")).Replace
	plain := fill("registry=URL/\n//HOST/:_authToken=FAKE-token\n")
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"byte order mark": "\ufeff" + plain,
		"UTF-16":          string(wide),
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(plain, "\n", "\r"),
		"spaces":          fill("\n  registry = URL \t\n\t//HOST/:_authToken\u00a0=\u00a0FAKE-token"),
		"quotes":          fill("registry=\"URL/\"\n\"//HOST/:_authToken\"='FAKE-token' ; mine\n"),
		"comments":        fill("registry=URL/ # ours\n;registry=no\n# registry=no\n//HOST/:_authToken=FAKE-token;mine\n"),
		"variables":       fill("registry=${ADDRESS}/${UNSET?}\n//HOST/:_authToken=${TOKEN}\n"),
		"repeated key":    "registry=no\n" + plain,
		"other keys":      "@other:registry=no\nfund\nca[]=\"a\"\n" + plain + "[section]\nregistry=no\n",
	} {
		t.Run(name, func(t *testing.T) {
			w.write(t, ".npmrc", text)
			w.in(t).update("update_available", "", "--check")
		})
	}
}

func TestUpdateSendsCredentials(t *testing.T) {
	w := newUpdateFixture(t)
	basic := "Basic " + base64Of("me:FAKE@pass")
	for name, c := range map[string]struct{ npmrc, registry, header string }{
		"token":        {"//HOST/:_authToken=FAKE-token", "HOST", "Bearer FAKE-token"},
		"longest path": {"//HOST/:_authToken=FAKE-no\n//HOST/team/:_authToken=FAKE-token\n//HOST/te:_authToken=FAKE-no", "HOST", "Bearer FAKE-token"},
		"auth":         {"//HOST/team:_auth=" + base64Of("me:FAKE@pass"), "HOST", basic},
		"password":     {"//HOST/:username=me\n//HOST/:_password=" + base64Of("FAKE@pass"), "HOST", basic},
		"in address":   {"", "me:FAKE%40pass@HOST", basic},
	} {
		t.Run(name, func(t *testing.T) {
			w := w.in(t)
			url := w.listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				http.StripPrefix("/team", &npmsim.Registry{Version: newerVersion, Authorization: c.header}).ServeHTTP(w, r)
			}))
			fill := strings.NewReplacer("HOST", strings.TrimPrefix(url, "http://")).Replace
			w.write(t, ".npmrc", fill(c.npmrc))
			w.write(t, tomlFile, fill("[update]\nregistry = 'http://"+c.registry+"/team/'\n"))
			w.update("update_available", "", "--check")
		})
	}
}

func TestUpdateKeepsCredentialsFromOtherPlaces(t *testing.T) {
	w := newUpdateFixture(t)
	registry := releaseOf(scriptedBinary(""))
	storage := w.listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization") + r.Header.Get("Referer"); got != "" {
			t.Errorf("another port got %q", got)
		}
		_, _ = w.Write(registry.Tarball)
	}))
	registry.Authorization, registry.Deliver = "Bearer FAKE-token", http.RedirectHandler(storage, http.StatusFound).ServeHTTP
	url := w.listen(registry)
	named := "registry=" + url + "\n" + strings.TrimPrefix(url, "http:")

	w.write(t, ".npmrc", named+"/:_authToken=FAKE-wrong\n")
	wantText(t, w.update("check_failed", "registry_refused").Error, "HTTP 401", "credentials")
	w.write(t, ".npmrc", named+"/other/:_authToken=FAKE-token\n_authToken=FAKE-token\n")
	w.update("check_failed", "registry_refused")
	w.write(t, ".npmrc", named+"/:_authToken=FAKE-token\n")
	w.update("updated", "")
}

func TestUpdateUsesTheNetworkSettingsAndStaysOnHTTPS(t *testing.T) {
	w := newUpdateFixture(t)
	registry := releaseOf(scriptedBinary(""))
	registry.Authorization = "Bearer FAKE-token"
	plain := w.listen(registry)
	network, err := simnet.Start(map[string]http.Handler{
		"registry.test": registry, "downgrade.test": http.RedirectHandler(plain, http.StatusFound),
	})
	w.check(err)
	defer network.Close()
	w.write(t, tomlFile, fmt.Sprintf("[network]\nproxy = %q\nca_file = %q\n", network.ProxyURL(), network.CAFile()))

	w.write(t, ".npmrc", "registry=https://downgrade.test\n")
	wantText(t, w.update("check_failed", "invalid_registry").Error, "without https")
	w.write(t, ".npmrc", "registry=http://registry.test\n")
	wantText(t, w.update("check_failed", "invalid_registry").Error, "plain http")
	w.write(t, ".npmrc", "registry=https://registry.test\n//registry.test/:_authToken=FAKE-token\n")
	w.update("updated", "")
}

func TestUpdateNamesTheSourceOfABadAddress(t *testing.T) {
	w := newUpdateFixture(t)
	host := strings.TrimPrefix(w.listen(releaseOf()), "http://")
	for _, address := range []string{host, "ftp://" + host, "http://", "http://" + host + "/?token=FAKE", "http://" + host + "/FAKE@" + host, "${UNSET}"} {
		file := w.write(t, ".npmrc", "registry="+address)
		wantText(t, w.update("check_failed", "invalid_registry").Error, file)
	}
	w.check(os.Remove(w.path(".npmrc")))
	w.check(os.Mkdir(w.path(".npmrc"), 0o700))
	wantText(t, w.update("check_failed", "invalid_registry").Error, "cannot read", ".npmrc")
}

func TestUpdateCheckFails(t *testing.T) {
	w := newUpdateFixture(t)
	reply := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
	}
	for name, c := range map[string]struct {
		registry   http.Handler
		code, says string
	}{
		"no package":    {http.NotFoundHandler(), "registry_refused", "may not carry the package"},
		"hang-up":       {http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "registry_unreachable", "EOF"},
		"redirect loop": {http.RedirectHandler("/", http.StatusFound), "registry_unreachable", "too many redirects"},
		"web page":      {reply("<html>"), "invalid_registry_reply", "other than a package's listing"},
		"no tag":        {reply(`{"versions":{"9.0.0":{"version":"9.0.0"}}}`), "invalid_registry_reply", "no latest version"},
		"bad version":   {&npmsim.Registry{Version: "9.1"}, "invalid_registry_reply", "no latest version"},
		"huge listing":  {reply(strings.Repeat(" ", 17<<20)), "invalid_registry_reply", "16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			w := w.in(t)
			w.use(c.registry)
			wantText(t, w.update("check_failed", c.code).Error, c.says)
		})
	}
}
