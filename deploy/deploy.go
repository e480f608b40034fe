// Package deploy holds the templates from which install-service makes the files of a user service.
package deploy

import "embed"

// Templates are in the syntax of text/template, and are named after the files that they give.
//
//go:embed *.tmpl
var Templates embed.FS
