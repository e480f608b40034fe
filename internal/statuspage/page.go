// Package statuspage is the page at /ui: its files, the state that it shows, and
// what its buttons do. The gateway routes to it, and guards it.
package statuspage

import (
	"cmp"
	"embed"
	"net/http"
	"path"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jobs"
)

// policy allows the page's own files and nothing else. Trusted Types make the
// browser refuse any text that a script would turn into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var static embed.FS

// Page outlives a reload, so its methods are given the providers.
type Page struct {
	keeper   *jobs.Keeper
	config   func() control.ConfigState
	began    time.Time
	activity activity
	presses  presses
}

// New returns a page that learns from config whether the file is in force.
func New(keeper *jobs.Keeper, config func() control.ConfigState) *Page {
	return &Page{keeper: keeper, config: config, began: time.Now()}
}

// Add adds a finished request to the recent activity.
func (p *Page) Add(request Request) { p.activity.add(request) }

// Protect sets the headers that every reply under /ui carries.
func Protect(header http.Header) {
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
}

// File returns one of the page's files, or the page itself for no name. The types
// are fixed, since a machine's own table may have one that browsers refuse.
func File(name string) (content []byte, contentType string, found bool) {
	name = cmp.Or(name, "index.html")
	content, err := static.ReadFile("static/" + name)
	switch path.Ext(name) {
	case ".html":
		contentType = "text/html; charset=utf-8"
	case ".css":
		contentType = "text/css; charset=utf-8"
	case ".js":
		contentType = "text/javascript; charset=utf-8"
	case ".svg":
		contentType = "image/svg+xml"
	}
	return content, contentType, err == nil
}
