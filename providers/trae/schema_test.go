package trae

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

func schemaCases() map[string][2]string {
	const root = `{"type":"object","properties":`
	same := func(schema string) [2]string { return [2]string{schema, schema} }
	return map[string][2]string{
		"absent":           {``, root + `{}}`},
		"empty":            {`{}`, root + `{}}`},
		"no root type":     {`{"properties":{"a":{}}}`, root + `{"a":{}}}`},
		"a nullable root":  {`{"title":"t","type":["object","null"],"properties":null}`, `{"title":"t","type":"object","properties":{}}`},
		"order and digits": same(`{"required":["z"],"properties":{"z":{"maximum":18446744073709551615},"a":{"minimum":1.50}},"type":"object"}`),
		"inner objects": {
			root + `{"a":{"type":"array","items":{"type":["object","null"]}}}}`,
			root + `{"a":{"type":"array","items":{"type":["object","null"],"properties":{}}}}}`,
		},
		"booleans": {
			root + `{"a":true,"b":{"anyOf":[false],"items":[true],"uniqueItems":true,"additionalProperties":false}},"additionalProperties":true}`,
			root + `{"a":{},"b":{"anyOf":[{"not":{}}],"items":[{}],"uniqueItems":true,"additionalProperties":false}}}`,
		},
		"data": same(root + `{"a":{"const":{"type":"object"},"default":{"definitions":{},"$ref":"#/properties/a"},"enum":[true,{"additionalProperties":true}]}}}`),
		"keywords as names": {
			root + `{"definitions":{},"default":{"type":"object"},"$ref":true}}`,
			root + `{"definitions":{},"default":{"type":"object","properties":{}},"$ref":{}}}`,
		},
		"definitions": {
			root + `{"a":{"$ref":"#/definitions/A"}},"definitions":{"A":{"items":{"$ref":"#/definitions/A"}}}}`,
			root + `{"a":{"$ref":"#/$defs/A"}},"$defs":{"A":{"items":{"$ref":"#/$defs/A"}}}}`,
		},
		"one name in both": {
			root + `{"a":{"$ref":"#/definitions/A"},"b":{"$ref":"#/$defs/A"}},"definitions":{"A":{"const":1}},"$defs":{"A":{"const":2}}}`,
			root + `{"a":{"$ref":"#/$defs/A_1"},"b":{"$ref":"#/$defs/A"}},"$defs":{"A":{"const":2},"A_1":{"const":1}}}`,
		},
		"a target, and one inside it": {
			root + `{"a":{"anyOf":[{"const":1}]},"b":{"$ref":"#/properties/a"},"c":{"$ref":"#/properties/a/anyOf/0"}}}`,
			root + `{"a":{"$ref":"#/$defs/a"},"b":{"$ref":"#/$defs/a"},"c":{"$ref":"#/$defs/0"}},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/0"}]},"0":{"const":1}}}`,
		},
		"a target under an unknown keyword": {
			root + `{"a":{"$ref":"#/components/A"}},"components":{"A":{"type":"object"}}}`,
			root + `{"a":{"$ref":"#/$defs/A"}},"components":{"A":{"$ref":"#/$defs/A"}},"$defs":{"A":{"type":"object","properties":{}}}}`,
		},
		"escapes": {
			root + `{"a":{"$ref":"#/definitions/x~1y%20z"}},"definitions":{"x/y z":{}}}`,
			root + `{"a":{"$ref":"#/$defs/x~1y%20z"}},"$defs":{"x/y z":{}}}`,
		},
		"the root as a target": {
			root + `{"next":{"$ref":"#"}},"$schema":"s"}`,
			root + `{"next":{"$ref":"#/$defs/root"}},"$schema":"s","$defs":{"root":` + root + `{"next":{"$ref":"#/$defs/root"}}}}}`,
		},
		"references that lead out, nowhere or into data": same(root +
			`{"a":{"$ref":"https://example.invalid/s"},"b":{"$ref":"#/none"},"c":{"const":{}},"d":{"$ref":"#/properties/c/const"}}}`),
	}
}

func TestSchemas(t *testing.T) {
	for name, c := range schemaCases() {
		if got := normalizeSchema([]byte(c[0])); got != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c[1])
		}
		if again := normalizeSchema([]byte(c[1])); again != c[1] {
			t.Errorf("%s: a normal schema became %s", name, again)
		}
	}
}

func TestNestedTargetsAreNotMultiplied(t *testing.T) {
	const depth, mark = 100, "innermost"
	var references []string
	for i := range depth {
		references = append(references, `{"$ref":"#/items`+strings.Repeat("/items", i)+`"}`)
	}
	schema := `{"anyOf":[` + strings.Join(references, ",") + `],"items":` +
		strings.Repeat(`{"items":`, depth) + `{"title":"` + mark + `"}` + strings.Repeat("}", depth+1)
	if got := strings.Count(normalizeSchema([]byte(schema)), mark); got != 1 {
		t.Errorf("the innermost schema appears %d times", got)
	}
}

func TestTheSchemaCacheIsBounded(t *testing.T) {
	var cache schemaCache
	for i := range 50 {
		schema := fmt.Sprintf(`{"type":"object","properties":{},"title":"%d%s"}`, i/2, strings.Repeat("x", 100<<10))
		if cache.normalize([]byte(schema)) != schema {
			t.Fatalf("schema %d came back changed", i)
		}
		if held := len(cache.normalized) * 2 * len(schema); held > maxSchemaCacheBytes {
			t.Fatalf("the cache holds %d bytes", held)
		}
	}
}

func FuzzSchema(f *testing.F) {
	for _, c := range schemaCases() {
		f.Add(c[0])
	}
	f.Add(`{"$defs":{"a":{"$ref":"#/$defs"}},"definitions":{"$ref":"#/definitions"},"$ref":"#","properties":{"$ref":"#/properties"}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if got := normalizeSchema([]byte(schema)); !jsonx.IsObject([]byte(got)) || len(got) > 20*len(schema)+64 {
			t.Errorf("%s became %s", schema, got)
		}
	})
}
