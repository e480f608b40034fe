package connect

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// This file merges our entries into a list of models that may hold the user's own. All values are JSON source text.

// arrayOfLines writes an element to a line, for a key that is depth levels into a file.
func arrayOfLines(elements []string, depth int) string {
	closing := "\n" + strings.Repeat("  ", depth)
	lead := closing + "  "
	return "[" + lead + strings.Join(elements, ","+lead) + closing + "]"
}

// parseArray returns no elements for a text that is not an array.
func parseArray(list string) (root hujson.Value, elements []hujson.Value) {
	root, _ = parseJSON(list)
	if array, ok := root.Value.(*hujson.Array); ok {
		elements = array.Elements
	}
	return root, elements
}

func sourceOf(text string, value hujson.Value) string { return text[value.StartOffset:value.EndOffset] }

func idOf(object string) string {
	return jsonx.Text(jsonx.Value(jsonSyntax{}.source(object, key{"id"})))
}

// elementWithID returns the source of an array's element, or "".
func elementWithID(list, id string) string {
	_, elements := parseArray(list)
	for _, element := range elements {
		if source := sourceOf(list, element); idOf(source) == id {
			return source
		}
	}
	return ""
}

// withElements merges each of additions into the element that has its id, or else appends it.
func withElements(list string, additions []string, depth int) string {
	if _, elements := parseArray(list); len(elements) == 0 {
		fresh := arrayOfLines(additions, depth)
		if inside, ok := strings.CutPrefix(list, "["); ok { // it may hold a comment
			return strings.TrimSuffix(fresh, "]") + inside
		}
		return fresh
	}
	for _, addition := range additions {
		root, elements := parseArray(list)
		id := idOf(addition)
		at := slices.IndexFunc(elements, func(old hujson.Value) bool { return idOf(sourceOf(list, old)) == id })
		if at < 0 {
			last := elements[len(elements)-1]
			list = appendItem(list, root, &item{last, last}, addition)
			continue
		}
		old := elements[at]
		list = list[:old.StartOffset] + withMembers(sourceOf(list, old), addition) + list[old.EndOffset:]
	}
	return list
}

// withMembers copies the members of from into an object, which keeps its others. It replaces any other value.
func withMembers(object, from string) string {
	if !strings.HasPrefix(object, "{") {
		return from
	}
	for _, m := range jsonx.Members([]byte(from)) {
		object, _ = jsonSyntax{}.set(object, key{m.Name}, string(m.Value)) // cannot fail at the top of an object
	}
	return object
}

// withoutOurs takes the elements that are still as we wrote them out of a list that the user
// has edited. Those that the earlier list had get their earlier form.
func withoutOurs(list, written, earlier string) string {
	root, elements := parseArray(list)
	if len(elements) == 0 {
		return list
	}
	var kept []hujson.Value
	var comments hujson.Extra // those before a dropped element move to the next
	for _, element := range elements {
		source := sourceOf(list, element)
		if sameJSON(source, elementWithID(written, idOf(source))) {
			own, err := hujson.Parse([]byte(elementWithID(earlier, idOf(source))))
			if err != nil { // the earlier list did not have it
				if hasComment(string(element.BeforeExtra)) {
					comments = append(comments, element.BeforeExtra...)
				}
				continue
			}
			element.Value = own.Value
		}
		element.BeforeExtra = slices.Concat(comments, element.BeforeExtra)
		comments = nil
		kept = append(kept, element)
	}
	if array, ok := root.Value.(*hujson.Array); ok {
		array.Elements = kept
		array.AfterExtra = slices.Concat(comments, array.AfterExtra)
	}
	return strings.TrimSpace(string(root.Pack()))
}

func sameJSON(a, b string) bool {
	first, errA := jsonSyntax{}.decode(a)
	second, errB := jsonSyntax{}.decode(b)
	return errA == nil && errB == nil && same(first, second)
}
