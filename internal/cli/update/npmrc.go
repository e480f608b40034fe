package update

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/textfile"
	"github.com/xadapter/x-adapter/providers"
)

// npmSetting is one value, and the variable or file that gave it.
type npmSetting struct{ value, source string }

// npmConfig is the user's npm configuration, by key in lower case.
type npmConfig map[string]npmSetting

// readNpmConfig reads what `npm --global` does: the variables, the user's file, the global
// one, then npm's own. A project's file is left out, so that no checkout chooses what gets installed.
func readNpmConfig() (npmConfig, error) {
	c := npmConfig{}
	for _, assignment := range os.Environ() {
		name, value, _ := strings.Cut(assignment, "=")
		key, isNpm := strings.CutPrefix(strings.ToLower(name), "npm_config_")
		value = strings.TrimSpace(value)
		if !isNpm || value == "" {
			continue
		}
		if !strings.HasPrefix(key, "//") {
			key = strings.ReplaceAll(key, "_", "-")
		}
		c[key] = npmSetting{expandVariables(value), name}
	}
	if err := c.addFile(cmp.Or(c["userconfig"].value, "~/.npmrc")); err != nil {
		return nil, err
	}
	// npm's own file has the lowest precedence. But Debian and Homebrew set the global file's path
	// in it, so it is first read into a copy.
	builtin := besideProgram("npm", "npmrc")
	located := maps.Clone(c)
	if err := located.addFile(builtin); err != nil {
		return c, err
	}
	globalErr := c.addFile(located.globalFile())
	builtinErr := c.addFile(builtin)
	return c, cmp.Or(globalErr, builtinErr)
}

func (c npmConfig) globalFile() string {
	if file := c["globalconfig"].value; file != "" {
		return file
	}
	if prefix := cmp.Or(c["prefix"].value, os.Getenv("PREFIX")); prefix != "" {
		return filepath.Join(prefix, "etc/npmrc")
	}
	return besideProgram("node", "etc/npmrc")
}

// besideProgram returns a path beside the directory of a program, or nothing if that is not installed.
func besideProgram(program, name string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		return ""
	}
	return filepath.Join(resolved(path), "../..", name)
}

// addFile adds the keys that no earlier source has given.
func (c npmConfig) addFile(path string) error {
	if path == "" {
		return nil
	}
	path = config.ExpandPath(path, "")
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return &providers.Error{Code: "invalid_registry", Message: "cannot read the npm configuration: " + err.Error(), Hint: "check the file's owner and mode"}
	}
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\r' || r == '\n' }) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			break // npm takes no setting from a section
		}
		key, value, _ := strings.Cut(line, "=")
		key = strings.ToLower(expandVariables(iniText(key)))
		value = expandVariables(iniText(value))
		if key == "" || value == "" {
			continue
		}
		if earlier, given := c[key]; !given || earlier.source == path { // within one file, the last line wins
			c[key] = npmSetting{value, path}
		}
	}
	return nil
}

// iniText removes quotes, or else a comment.
func iniText(text string) string {
	text = strings.TrimSpace(text)
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		text, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		return text
	}
	if rest, quoted := strings.CutPrefix(text, "'"); quoted {
		text, _, _ = strings.Cut(rest, "'")
		return text
	}
	const comment = "\x00"
	text = strings.NewReplacer(`\\`, `\`, `\;`, ";", `\#`, "#", ";", comment, "#", comment).Replace(text)
	text, _, _ = strings.Cut(text, comment)
	return strings.TrimSpace(text)
}

// expandVariables fills in ${NAME} and ${NAME?}. As in npm, the first form stays if NAME is unset.
func expandVariables(text string) string {
	return regexp.MustCompile(`\$\{[^${}?]+\??\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name, optional := strings.CutSuffix(reference[2:len(reference)-1], "?")
		if value, set := os.LookupEnv(name); set || optional {
			return value
		}
		return reference
	})
}

func (c npmConfig) registry() npmSetting { return cmp.Or(c[scope+":registry"], c["registry"]) }

// authorization returns the header for the longest part of the address that has credentials.
func (c npmConfig) authorization(address *url.URL) string {
	prefix := strings.ToLower("//" + hostOf(address) + address.EscapedPath() + "/")
	for ; len(prefix) > len("//"); prefix = parentPrefix(prefix) {
		get := func(name string) string { return c[prefix+":"+name].value }
		switch {
		case get("_authtoken") != "":
			return "Bearer " + get("_authtoken")
		case get("_auth") != "":
			return "Basic " + get("_auth")
		case get("username") != "" && get("_password") != "":
			password, _ := base64.StdEncoding.DecodeString(get("_password")) // the registry refuses a damaged one
			return basic(get("username"), string(password))
		}
	}
	return ""
}

// parentPrefix drops a final slash, or else what follows the last one.
func parentPrefix(prefix string) string {
	if shorter, cut := strings.CutSuffix(prefix, "/"); cut {
		return shorter
	}
	return prefix[:strings.LastIndex(prefix, "/")+1]
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}
