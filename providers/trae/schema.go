package trae

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// schemaCache saves the work for the tools that an agent sends again with every request.
// The zero value is ready.
type schemaCache struct {
	mu         sync.Mutex
	normalized map[string]string
	size       int
}

const maxSchemaCacheBytes = 2 << 20

func (c *schemaCache) normalize(schema []byte) string {
	c.mu.Lock()
	text, known := c.normalized[string(schema)]
	c.mu.Unlock()
	if known {
		return text
	}
	text = normalizeSchema(schema)
	if size := len(schema) + len(text); size <= maxSchemaCacheBytes {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.size += size
		if c.normalized == nil || c.size > maxSchemaCacheBytes {
			c.normalized = map[string]string{}
			c.size = size
		}
		c.normalized[string(schema)] = text
	}
	return text
}

// normalizeSchema rewrites a tool's JSON Schema into the narrow form that all of
// Trae's models accept, since one refused schema fails the whole request:
//   - the root is of type object, and every object schema has properties;
//   - a schema is never true or false, but for additionalProperties: false;
//   - every local reference names a member of the root's $defs.
//
// Time and output are linear in the input.
func normalizeSchema(schema []byte) string {
	root, err := parseTree(schema)
	if err != nil || root.kind != '{' {
		root = object()
	}
	if root.get("type") == nil {
		root.members = slices.Insert(root.members, 0, member{name: "type"})
	}
	root.set("type", stringNode("object"))

	n := normalizer{root: root, seen: map[*node]bool{}, literals: map[*node]bool{}, index: map[*node]map[string]*node{}}
	// Pointers are followed before anything is renamed or moved.
	n.visit(root)
	for i := 0; i < len(n.references); i++ { // a target can bring more references
		n.resolve(i)
	}
	for _, each := range n.schemas {
		tidy(each)
	}
	n.redirect()
	return string(root.appendTo(make([]byte, 0, len(schema)+64)))
}

type normalizer struct {
	root       *node
	schemas    []*node // parents before their children
	seen       map[*node]bool
	literals   map[*node]bool // data, which is never rewritten
	references []reference
	index      map[*node]map[string]*node
}

type reference struct {
	pointer *node // the value of a $ref
	target  *node // nil if it leads nowhere; it is then left alone
	// name is the pointer's last step, and spelling that step with its escapes.
	name, spelling string
}

// visit collects a schema, the schemas in it, and their local references.
func (n *normalizer) visit(schema *node) {
	if n.seen[schema] || !isSchema(schema) {
		return
	}
	n.seen[schema] = true
	n.schemas = append(n.schemas, schema)
	for _, m := range schema.members {
		switch m.name {
		case "const", "default", "enum", "examples":
			n.literals[m.value] = true
		case "$ref":
			if m.value.kind == '"' && (m.value.text == "#" || strings.HasPrefix(m.value.text, "#/")) {
				n.references = append(n.references, reference{pointer: m.value})
			}
		case "additionalProperties":
			if m.value.kind == '{' {
				n.visit(m.value)
			}
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies",
			"allOf", "anyOf", "oneOf", "prefixItems":
			n.visitEach(m.value)
		case "items", "additionalItems", "unevaluatedItems", "contains", "unevaluatedProperties", "propertyNames",
			"not", "if", "then", "else", "contentSchema":
			if m.value.kind == '[' { // a tuple, in the older drafts
				n.visitEach(m.value)
			}
			n.visit(m.value)
		}
	}
}

func (n *normalizer) visitEach(container *node) {
	for _, m := range container.members {
		n.visit(m.value)
	}
}

func isSchema(value *node) bool { return value.is('{') || value.is('t') || value.is('f') }

// resolve follows the JSON Pointer of reference number i.
func (n *normalizer) resolve(i int) {
	found := reference{pointer: n.references[i].pointer, target: n.root, name: "root", spelling: "root"}
	for _, step := range strings.Split(found.pointer.text, "/")[1:] {
		found.name = step
		found.spelling = step
		if decoded, err := url.PathUnescape(step); err == nil {
			found.name = decoded
		}
		found.name = strings.ReplaceAll(strings.ReplaceAll(found.name, "~1", "/"), "~0", "~")
		found.target = n.child(found.target, found.name)
		if found.target == nil || n.literals[found.target] {
			return
		}
	}
	if isSchema(found.target) {
		n.references[i] = found
		n.visit(found.target)
	}
}

// child indexes a container at its first use, for schemas with thousands of definitions.
func (n *normalizer) child(parent *node, name string) *node {
	if n.index[parent] == nil {
		n.index[parent] = map[string]*node{}
		for i, m := range parent.members {
			if parent.kind == '[' {
				m.name = strconv.Itoa(i)
			}
			n.index[parent][m.name] = m.value
		}
	}
	return n.index[parent][name]
}

// tidy rewrites the keywords of one schema.
func tidy(schema *node) {
	switch schema.kind {
	case 't':
		*schema = *object()
	case 'f':
		*schema = *object(member{"not", object()})
	}
	if schema.get("additionalProperties").is('t') {
		schema.remove("additionalProperties")
	}
	if allowsObject(schema.get("type")) && !schema.get("properties").is('{') {
		schema.set("properties", object())
	}
	if old := schema.get("definitions"); old.is('{') {
		schema.remove("definitions")
		defs := definitionsOf(schema)
		for _, m := range old.members {
			defs.add(m.name, m.value)
		}
	}
}

func allowsObject(typ *node) bool {
	if typ.is('[') {
		return slices.ContainsFunc(typ.members, func(m member) bool { return allowsObject(m.value) })
	}
	return typ.is('"') && typ.text == "object"
}

// redirect points every reference into the root's $defs. A target elsewhere is
// moved there and leaves a reference behind; copies could grow without bound.
func (n *normalizer) redirect() {
	n.references = slices.DeleteFunc(n.references, func(r reference) bool { return r.target == nil })
	if len(n.references) == 0 {
		return
	}
	defs := definitionsOf(n.root)
	names := map[*node]string{} // in $defs
	for _, m := range defs.node.members {
		names[m.value] = m.name
	}
	for _, r := range n.references {
		name, inDefs := names[r.target]
		moved := new(*r.target)
		if !inDefs {
			name = defs.add(r.name, moved)
			names[r.target] = name
		}
		r.pointer.text = "#/$defs/" + r.spelling + strings.TrimPrefix(name, r.name)
		if inDefs {
			continue
		}
		if r.target == n.root { // the root is copied, since it has to stay
			moved.members = slices.Clone(moved.members)
			moved.remove("$defs", "$schema", "$id")
		} else {
			*r.target = *object(member{"$ref", r.pointer})
		}
	}
}

// definitions is the $defs of a schema, open for additions.
type definitions struct {
	node    *node
	taken   map[string]bool
	renamed int
}

func definitionsOf(schema *node) *definitions {
	if !schema.get("$defs").is('{') {
		schema.set("$defs", object())
	}
	defs := &definitions{node: schema.get("$defs"), taken: map[string]bool{}}
	for _, m := range defs.node.members {
		defs.taken[m.name] = true
	}
	return defs
}

// add returns the name that the schema got: the wanted one, perhaps with a number after it.
func (d *definitions) add(wanted string, schema *node) string {
	name := wanted
	for d.taken[name] {
		d.renamed++
		name = wanted + "_" + strconv.Itoa(d.renamed)
	}
	d.taken[name] = true
	d.node.members = append(d.node.members, member{name, schema})
	return name
}
