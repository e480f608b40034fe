package traeaccount

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// The official client stores its sign-in as header | seed | ciphertext. The key
// follows from the seed and a constant, so no keychain or password is involved.
const (
	headerSize = 6
	seedSize   = 32
)

// unwrap decodes into v a value of the official storage: an object, JSON text
// in a string, or an envelope in base64. Its errors complete "the value …".
func unwrap(value jsonx.Value, v any) error {
	document := []byte(value)
	if value.Kind() != '{' {
		text := First(jsonx.Text(value))
		if text == "" {
			return errors.New("is missing")
		}
		document = []byte(text)
		if !strings.HasPrefix(text, "{") {
			envelope, err := base64.StdEncoding.DecodeString(text)
			if err != nil {
				return errors.New("is not base64")
			}
			if document, err = openEnvelope(envelope); err != nil {
				return err
			}
		}
	}
	if !Decode(document, v) {
		return errors.New("is not a JSON object")
	}
	return nil
}

func openEnvelope(envelope []byte) ([]byte, error) {
	size := len(envelope) - headerSize - seedSize
	if size < sha512.Size+aes.BlockSize || size%aes.BlockSize != 0 {
		return nil, errors.New("has the wrong length")
	}
	salt := saltFor(envelope[:headerSize])
	if salt == nil {
		return nil, errors.New("is in a format that x-adapter does not know")
	}
	seed := sha512.Sum512(envelope[headerSize : headerSize+seedSize])
	material := sha512.Sum512(slices.Concat(seed[:], salt))
	block, err := aes.NewCipher(material[:16])
	if err != nil {
		return nil, err
	}
	plain := make([]byte, size)
	cipher.NewCBCDecrypter(block, material[16:32]).CryptBlocks(plain, envelope[headerSize+seedSize:])

	padding := plain[size-1]
	plain, padded := bytes.CutSuffix(plain, bytes.Repeat([]byte{padding}, int(padding)))
	if !padded || padding == 0 || padding > aes.BlockSize {
		return nil, errors.New("does not decrypt")
	}
	digest, document := plain[:sha512.Size], plain[sha512.Size:]
	if sha512.Sum512(document) != [sha512.Size]byte(digest) {
		return nil, errors.New("fails its checksum")
	}
	return document, nil
}

func saltFor(header []byte) []byte {
	var salt string
	switch hex.EncodeToString(header) {
	case "746305100000":
		salt = "4dd4c2e6b83162090e52b3c7a6733ba41cb2462b829ab58a196b39db57177524f49baf7f08e8d68d26a72e37c1a95a2f1f05a51892aef2949732b62a38aadd58"
	case "123920200203":
		salt = "490cc21292b05d0cc06ccbe91fb92e21b5a7c538811dc85e27a96e28104e1cf69c7166efab232807390da78a8b91e49c44b49a43feb941a1e46f2656e613e47b"
	default:
		return nil
	}
	decoded, _ := hex.DecodeString(salt) // a constant
	return decoded
}
