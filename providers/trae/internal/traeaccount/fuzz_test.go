package traeaccount

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha512"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
)

// FuzzEnvelope takes its input as a stored value, as the plain text of an envelope,
// and as the document in a valid one, which it then damages at one byte.
func FuzzEnvelope(f *testing.F) {
	sample := read(f, "testdata/storage.json")
	official, err := parseStorage([]byte(sample))
	if err != nil {
		f.Fatal(err)
	}
	for _, member := range jsonx.Members([]byte(sample)) {
		f.Add([]byte(member.Value), uint16(0), uint8(1))
	}
	for i, document := range []string{
		string(jsonx.Marshal(official.login)),
		`{"accessToken":"Cloud-IDE-JWT a.eyJleHAiOjQwNzA5MDg4MDB9.c","refreshToken":"` + fuzztest.Secret + `","loginHost":"api-us-east.trae.ai","userRegion":"US","userId":1}`,
		"\uFEFF" + `{"token":"` + fuzztest.Secret + `","refreshToken":"r","expiresAt":4070908800,"host":"https://example.invalid/` + fuzztest.Secret + `"}`,
		quote(`{"token":"t","account":{"storeRegion":"CN"}}`),
		`{"token":"a\nb","refreshToken":"r","expiresAt":4070908800}`,
		`{"token":"t","refreshToken":"r","expiresAt":4070908800,"userId":"1\u0000"}`,
		strings.Repeat("\x10", 80),
		"",
	} {
		f.Add([]byte(document), uint16(37*i), uint8(i))
	}
	account := newAccount(f, Global, Overrides{})

	f.Fuzz(func(t *testing.T, input []byte, at uint16, flip uint8) {
		if err := unwrap(input, new(officialLogin)); err != nil && !slices.Contains([]string{
			"is missing", "is not base64", "is not a JSON object", "has the wrong length",
			"is in a format that x-adapter does not know", "does not decrypt", "fails its checksum",
		}, err.Error()) {
			t.Fatalf("the refusal is not in our own words: %v", err)
		}

		header := [2]string{"\x74\x63\x05\x10\x00\x00", "\x12\x39\x20\x20\x02\x03"}[flip%2]
		blocks := input[:len(input)-len(input)%aes.BlockSize]
		if document, err := openEnvelope(encrypt(t, header, blocks)); err == nil && !bytes.Equal(framed(document), blocks) {
			t.Fatalf("%q passed without its checksum and padding", document)
		}

		envelope := encrypt(t, header, framed(input))
		if document, err := openEnvelope(envelope); err != nil || !bytes.Equal(document, input) {
			t.Fatalf("the envelope gives %q, %v", document, err)
		}
		place, damaged := int(at)%len(envelope), slices.Clone(envelope)
		damaged[place] ^= max(flip, 1)
		for _, broken := range [][]byte{damaged, envelope[:place]} {
			if document, err := openEnvelope(broken); err == nil {
				t.Fatalf("a damaged envelope gives %q", document)
			}
		}

		var plain officialLogin
		found := storage{machineID: official.machineID, deviceIDs: official.deviceIDs, device: official.device}
		err := unwrap(jsonx.Marshal(base64.StdEncoding.EncodeToString(envelope)), &found.login)
		if isObject := Decode(input, &plain); isObject != (err == nil) || !reflect.DeepEqual(found.login, plain) {
			t.Fatalf("in the envelope %+v, %v; outside it %+v", found.login, err, plain)
		}
		if err == nil {
			checkImport(t, account, &found)
		}
	})
}

// checkImport wants a refusal that can be shown, or a sign-in that can be sent, and only to Trae.
func checkImport(t *testing.T, account *Account, found *storage) {
	credentials, err := account.credentialsFrom(found)
	if err != nil {
		wantCode(t, err, providers.AsError(err).Code)
		return
	}
	tokens := credentials.Tokens
	if !slices.Contains([]string{"https://growsg-normal.trae.ai", "https://grow-normal.trae.ai"}, tokens.AuthBaseURL) {
		t.Fatalf("the refresh token would go to %q", tokens.AuthBaseURL)
	}
	if tokens.AccessToken == "" || tokens.RefreshToken == "" || tokens.ExpiresAt <= 0 || !httpguts.ValidHeaderFieldValue(tokens.AccessToken+credentials.User.UID) {
		t.Fatalf("no request can be made with %+v as %q", tokens, credentials.User.UID)
	}
}

// framed puts the digest before a document, and the padding after it.
func framed(document []byte) []byte {
	digest, padding := sha512.Sum512(document), aes.BlockSize-len(document)%aes.BlockSize
	return slices.Concat(digest[:], document, bytes.Repeat([]byte{byte(padding)}, padding))
}

func encrypt(t *testing.T, header string, blocks []byte) []byte {
	seed := sha512.Sum512_256(blocks)
	hashed := sha512.Sum512(seed[:])
	material := sha512.Sum512(slices.Concat(hashed[:], saltFor([]byte(header))))
	block, err := aes.NewCipher(material[:16])
	if err != nil {
		t.Fatal(err)
	}
	encrypted := make([]byte, len(blocks))
	cipher.NewCBCEncrypter(block, material[16:32]).CryptBlocks(encrypted, blocks)
	return slices.Concat([]byte(header), seed[:], encrypted)
}
