package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// longestWord is the length up to which letters alone are taken for a word, such as "enabled".
	longestWord = 12

	// These bound what AddFields learns from a text, which may be a table of a million users.
	maxFieldSecrets     = 256
	maxFieldSecretBytes = 512
)

// Set collects secrets, to remove them from whole documents. The zero value is empty.
type Set struct {
	secrets    []string
	fromFields map[string]bool
}

// Add takes secrets as they are.
func (s *Set) Add(secrets ...string) { s.secrets = append(s.secrets, secrets...) }

// AddCredential takes a value as a header would carry it, and what is in it: a token after
// its scheme, a name and a password, or cookies. Of a URL it takes only the secret parts.
func (s *Set) AddCredential(value string) {
	value = strings.TrimSpace(value)
	if strings.Contains(value, "://") && !strings.Contains(value, " ") {
		s.AddURL(value)
		return
	}
	scheme, token, _ := strings.Cut(value, " ")
	token = strings.TrimSpace(token)
	if !isLetters(scheme) || len(token) < minSecretLength {
		s.Add(value)
	}
	s.Add(token)
	if decoded, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
		name, password, _ := strings.Cut(string(decoded), ":")
		s.Add(name, password)
	}
	for pair := range strings.SplitSeq(value, ";") {
		if name, cookie, found := strings.Cut(pair, "="); found {
			s.addUnlessWord(name, strings.Trim(cookie, `" `))
		}
	}
}

// AddNamed takes a header or a setting that may be a credential. A plain word under a
// harmless name is left out, since it would also be removed from every sentence.
func (s *Set) AddNamed(name, value string) {
	if NamesSecret(name) || !IsWord(value) {
		s.AddCredential(value)
	}
}

func (s *Set) addUnlessWord(name, value string) {
	if NamesSecret(name) || !IsWord(value) {
		decoded, _ := url.PathUnescape(value) // empty if it is not validly escaped
		s.Add(value, decoded)
	}
}

// AddURL takes the user, the password and the values of the query, but for the public ones.
func (s *Set) AddURL(address string) {
	parsed, err := url.Parse(address)
	if err != nil {
		s.Add(address) // nothing tells which part is the secret
		return
	}
	if user := parsed.User; user != nil {
		password, _ := user.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		s.Add(user.Username(), password, basic)
	}
	for pair := range strings.SplitSeq(parsed.RawQuery, "&") {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			s.Add(pair)
		} else if !isPublicParameter(name) {
			s.addUnlessWord(name, value)
		}
	}
}

// AddFields takes the values of the private fields in text, since a server may repeat them in a sentence.
func (s *Set) AddFields(text string) {
	if s.fromFields == nil {
		s.fromFields = map[string]bool{}
	}
	for f := range fields(text) {
		value := text[f.start:f.end]
		isToken := len(value) <= maxFieldSecretBytes && !IsWord(value) && !strings.ContainsAny(value, ` "/`)
		if isToken && isPrivateField(f.name) && len(s.fromFields) < maxFieldSecrets {
			s.fromFields[value] = true
		}
	}
}

// spellings adds to those of Quote the ways in which encoders write a JSON string.
func (s *Set) spellings() []string {
	secrets := slices.Clone(s.secrets)
	for secret := range s.fromFields {
		secrets = append(secrets, secret)
	}
	slices.Sort(secrets)
	secrets = slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return len(secret) < minSecretLength })
	all := spellings(secrets)
	for _, secret := range secrets {
		forHTML, _ := json.Marshal(secret) // any string can be encoded
		for _, quoted := range []string{string(forHTML), strconv.Quote(secret)} {
			all = append(all, quoted[1:len(quoted)-1])
		}
	}
	return all
}

// IsWord reports whether value is short, and has only letters and hyphens, with no capital after the first.
func IsWord(value string) bool {
	rest := value[min(len(value), 1):]
	return len(value) <= longestWord && isLetters(value) && rest == strings.ToLower(rest)
}

func isLetters(value string) bool {
	return strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz-") == ""
}

// URL returns an address without its user, its password, and the values of its query but for the public ones.
func URL(address *url.URL) string {
	shown := *address
	shown.User = nil
	shown.Fragment = ""
	if shown.RawQuery == "" {
		return shown.String()
	}
	pairs := strings.Split(shown.RawQuery, "&")
	for i, pair := range pairs {
		name, _, named := strings.Cut(pair, "=")
		if !named {
			pairs[i] = Mask
		} else if !isPublicParameter(name) {
			pairs[i] = name + "=" + Mask
		}
	}
	shown.RawQuery = strings.Join(pairs, "&")
	return shown.String()
}
