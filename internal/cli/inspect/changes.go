package inspect

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

// changesSince names the top-level fields in which a call differs from the one before
// it, if it repeats that one. changes is empty if the two bodies are the same.
func changesSince(earlier []capture.Call, call capture.Call) (changes string, compared bool) {
	if len(earlier) == 0 || earlier[len(earlier)-1].Request.URL != call.Request.URL {
		return "", false
	}
	before := earlier[len(earlier)-1].Request.Body
	after := call.Request.Body
	if before.OmittedBytes > 0 || after.OmittedBytes > 0 || after.Bytes == 0 {
		return "", false
	}
	if before.Text == after.Text {
		return "", true
	}

	var list []string
	old := jsonx.Members([]byte(before.Text))
	for _, member := range jsonx.Members([]byte(after.Text)) {
		at := slices.IndexFunc(old, func(m jsonx.Member) bool { return m.Name == member.Name })
		if at < 0 {
			list = append(list, member.Name+" added")
			continue
		}
		if !bytes.Equal(old[at].Value, member.Value) {
			list = append(list, member.Name+" changed")
		}
		old = slices.Delete(old, at, at+1)
	}
	for _, member := range old {
		list = append(list, member.Name+" removed")
	}
	return cmp.Or(strings.Join(list, ", "), "the body changed"), true
}
