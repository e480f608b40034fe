package traesim

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"testing"
)

func TestEnvelopesMatchTheVectors(t *testing.T) {
	var stored map[string]any
	var decoded map[string]struct {
		Header, Seed string
		Decoded      json.RawMessage
	}
	if err := json.Unmarshal([]byte(read(t, "storage.json")), &stored); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(read(t, "storage.decoded.json")), &decoded); err != nil {
		t.Fatal(err)
	}
	for key, envelope := range map[string]string{
		"iCubeAuthInfo://icube.cloudide":            firstEnvelope,
		"iCubeAuthInfo://icube-dc:2000000000000002": secondEnvelope,
	} {
		seed, err := hex.DecodeString(decoded[key].Seed)
		if err != nil {
			t.Fatal(err)
		}
		var text bytes.Buffer
		if err := json.Compact(&text, decoded[key].Decoded); err != nil {
			t.Fatal(err)
		}
		if got, err := wrap(envelope, seed, text.String()); err != nil || got != stored[key] {
			t.Errorf("%s = %q, %v\nwant %q", key, got, err, stored[key])
		}
	}
}
