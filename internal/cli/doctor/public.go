package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/providers"
)

// This file decides what a public report may hold. It never shows a part of a text: a text
// is our own constant, or has a form that is known to be safe, or is withheld completely.
// No such form has a character that means something to Markdown or to a terminal.

const withheld = "…"

// plain marks an argument of a check's message that tells nothing about the user.
type plain string

type publicForms struct{ words, realm, code, number, shapeField *regexp.Regexp }

var forms = sync.OnceValue(func() publicForms {
	const atom = `[\w?-]{0,48}` // too short for most tokens
	return publicForms{
		words:      regexp.MustCompile(`^\w[\w .+-]{0,63}$`),
		realm:      regexp.MustCompile(`^[a-z]{1,16}$`),
		code:       regexp.MustCompile(`^[a-z]{1,24}(_[a-z]{1,24}){0,7}$`),
		number:     regexp.MustCompile(`^-?[0-9]{1,10}$`),
		shapeField: regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}=` + atom + `([.,:/]` + atom + `)*$`),
	}
})

// declaredShapeFields are all that is shown of an endpoint of the user's, whose host may be private.
var declaredShapeFields = []string{"status", "content_type", "events", "codes"}

// ifForm returns text if it is empty or has the form.
func ifForm(form *regexp.Regexp, text string) string {
	if text == "" || form.MatchString(text) {
		return text
	}
	return withheld
}

// publicMessage fills in a constant format with the arguments that are numbers or plain.
func publicMessage(format string, args []any) string {
	shown := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, time.Duration:
			shown[i] = arg
		case plain:
			shown[i] = ifForm(forms().words, string(arg))
		default:
			shown[i] = withheld
		}
	}
	return fmt.Sprintf(format, shown...)
}

// publicNames replaces the IDs that the user gave to providers, which can name an employer or a host.
type publicNames struct {
	builtIn []string
	// declared has a name such as "openai 1" for each ID that has been seen.
	declared map[string]string
}

func newPublicNames(factories []providers.Factory, configured []config.Provider) *publicNames {
	names := &publicNames{declared: map[string]string{}}
	for _, factory := range factories {
		if factory.Implicit {
			names.builtIn = append(names.builtIn, factory.Type)
		}
	}
	for _, provider := range configured {
		if !provider.Factory.Implicit {
			names.declare(provider.ID, provider.Factory.Type)
		}
	}
	return names
}

func (n *publicNames) declare(id, typ string) {
	if n.declared[id] == "" {
		n.declared[id] = fmt.Sprintf("%s %d", typ, len(n.declared)+1)
	}
}

func (n *publicNames) isBuiltIn(id string) bool { return slices.Contains(n.builtIn, id) }

// assign returns a provider's name. One that only the log knows gets the next number.
func (n *publicNames) assign(id, realm string) string {
	if n.isBuiltIn(id) {
		return strings.TrimSpace(id + " " + ifForm(forms().realm, realm))
	}
	n.declare(id, "other")
	return n.declared[id]
}

// publicShape checks each field again, since any program, of any version, may have written the log.
func publicShape(shape string, builtIn bool) string {
	var shown []string
	for field := range strings.FieldsSeq(logfile.OneLine(shape, logfile.MaxShapeBytes)) {
		name, value, _ := strings.Cut(field, "=")
		isAllowed := builtIn || slices.Contains(declaredShapeFields, name)
		isFile := strings.HasPrefix(value, "/") && name != "path" // that one is the route of a request
		if !isAllowed || isFile || strings.Contains(value, ":/") || !forms().shapeField.MatchString(field) {
			field = withheld
		}
		shown = append(shown, field)
	}
	return strings.Join(slices.Compact(shown), " ")
}
