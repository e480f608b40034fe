// Package shape describes an exchange with a private service without its content, so
// that a user can publish the description when the service changes.
//
// A shape is one line, such as:
//
//	host=api.example version_code=20261110 events=metadata:1,output:3 unknown=output.text:string codes=4999
//
// It holds names, types, counts and numeric codes. The service chooses the names, and
// could put anything in one, so their spelling, length and number are limited.
package shape

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// maxEntries bounds each list. What does not fit is counted as overflow.
	maxEntries = 16
	overflow   = "..."
	// withheld stands for a name or a value that is not safe to show.
	withheld = "?"

	maxNameLength = 40
	// maxNameDigits lets "content_blocks_v2" through, and keeps out IDs and tokens.
	maxNameDigits = 3
	// minSecretLength is the shortest secret that is looked for. A shorter one is in many ordinary names.
	minSecretLength = 4
)

var (
	plainName   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`) })
	plainValue  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_.,:/-]{1,96}$`) })
	numericCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?[0-9]{1,10}$`) })
)

// Recorder collects the shape of one exchange. It is safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	secrets []string
	facts   []fact
	events  []eventCount
	// otherEvents counts those whose names did not fit.
	otherEvents int
	unknown     []string
	codes       []string
}

type fact struct{ name, value string }

// eventCount keeps the name as it came, so that counting an event checks nothing.
type eventCount struct {
	name  string
	count int
}

// New returns a recorder that shows no name which holds one of these secrets.
func New(secrets ...string) *Recorder { return &Recorder{secrets: secrets} }

// Set notes one of our own facts, such as the host or a version that was sent. name is a
// constant. value is never taken from a prompt, a reply or an account.
func (r *Recorder) Set(name, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fact(name).value = value
}

// Add adds n to a count of our own, such as "rows_dropped". name is a constant.
func (r *Recorder) Add(name string, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	counter := r.fact(name)
	before, _ := strconv.Atoi(counter.value) // zero for a new one
	counter.value = strconv.Itoa(before + n)
}

func (r *Recorder) fact(name string) *fact {
	for i := range r.facts {
		if r.facts[i].name == name {
			return &r.facts[i]
		}
	}
	r.facts = append(r.facts, fact{name: name})
	return &r.facts[len(r.facts)-1]
}

// Event counts one event of a stream. It allocates nothing for a name that it has seen.
func (r *Recorder) Event(name []byte) {
	name = name[:min(len(name), maxNameLength+1)] // still too long to be shown
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.events {
		if r.events[i].name == string(name) {
			r.events[i].count++
			return
		}
	}
	if len(r.events) == maxEntries {
		r.otherEvents++
		return
	}
	r.events = append(r.events, eventCount{name: string(name), count: 1})
}

// Unknown notes the name and type of each member of a JSON object, but for the known
// ones. where says what the object is, as in "output". It may be an event's name.
func (r *Recorder) Unknown(where string, object []byte, known ...string) {
	for _, member := range jsonx.Members(object) {
		if !slices.Contains(known, member.Name) {
			r.Field(where, member.Name, member.Value)
		}
	}
}

// Field notes the name and type of one field that was not understood, such as a known one of another type.
func (r *Recorder) Field(where, name string, value jsonx.Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unknown = addOnce(r.unknown, r.safeName(where)+"."+r.safeName(name)+":"+typeOf(value))
}

// Code notes an error code of the service. One that is not a short number is left out.
func (r *Recorder) Code(code string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if numericCode().MatchString(code) && !r.holdsSecret(code) {
		r.codes = addOnce(r.codes, code)
	}
}

func addOnce(list []string, entry string) []string {
	if len(list) >= maxEntries && !slices.Contains(list, entry) {
		entry = overflow
	}
	if slices.Contains(list, entry) {
		return list
	}
	return append(list, entry)
}

func (r *Recorder) safeName(name string) string {
	if len(name) > maxNameLength || !plainName().MatchString(name) || countDigits(name) > maxNameDigits || r.holdsSecret(name) {
		return withheld
	}
	return name
}

func countDigits(text string) (count int) {
	for _, c := range text {
		if c >= '0' && c <= '9' {
			count++
		}
	}
	return count
}

func (r *Recorder) holdsSecret(text string) bool {
	return slices.ContainsFunc(r.secrets, func(secret string) bool {
		return len(secret) >= minSecretLength && strings.Contains(text, secret)
	})
}

func typeOf(value jsonx.Value) string {
	switch value.Kind() {
	case '"':
		return "string"
	case '0':
		return "number"
	case 't', 'f':
		return "boolean"
	case '{':
		return "object"
	case '[':
		return "array"
	case 'n':
		return "null"
	default:
		return "invalid"
	}
}

// Events lists the names seen, with their counts, as in "metadata:1,output:3".
func (r *Recorder) Events() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var entries []string
	for _, event := range r.events {
		name := "nameless"
		if event.name != "" {
			name = r.safeName(event.name)
		}
		entries = append(entries, name+":"+strconv.Itoa(event.count))
	}
	if r.otherEvents > 0 {
		entries = append(entries, overflow+":"+strconv.Itoa(r.otherEvents))
	}
	return strings.Join(entries, ",")
}

// Fields lists the noted fields for an error message, as in "body.a:string, body.b:number".
// It returns "none" if there are none.
func (r *Recorder) Fields() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unknown) == 0 {
		return "none"
	}
	return strings.Join(r.unknown, ", ")
}

// String returns the shape so far.
func (r *Recorder) String() string {
	events := r.Events()
	r.mu.Lock()
	defer r.mu.Unlock()
	var parts []string
	for _, f := range r.facts {
		value := f.value
		if !plainValue().MatchString(value) {
			value = withheld
		}
		parts = append(parts, f.name+"="+value)
	}
	for _, list := range []fact{{"events", events}, {"unknown", strings.Join(r.unknown, ",")}, {"codes", strings.Join(r.codes, ",")}} {
		if list.value != "" {
			parts = append(parts, list.name+"="+list.value)
		}
	}
	return strings.Join(parts, " ")
}

// Attach returns a copy of err with the shape, which includes err's upstream code. It returns nil for nil.
func (r *Recorder) Attach(err error) error {
	if err == nil {
		return nil
	}
	failure := *providers.AsError(err)
	r.Code(failure.UpstreamCode)
	failure.Shape = r.String()
	return &failure
}
