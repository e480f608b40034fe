package jsonx_test

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

func BenchmarkAppendString(b *testing.B) {
	texts := map[string]string{
		"delta":  "a token",
		"source": strings.Repeat("\tif err != nil { // 出错\n\t\treturn fmt.Errorf(\"open %q: %w\", path, err)\n\t}\n", 50),
	}
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			var out []byte
			for b.Loop() {
				out = jsonx.AppendString(out[:0], text)
			}
		})
	}
}
