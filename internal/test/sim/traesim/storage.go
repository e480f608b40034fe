package traesim

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// The two envelopes of the official client, in hex: a 6-byte header, then the
// salt that goes with it.
const (
	firstEnvelope  = "746305100000" + "4dd4c2e6b83162090e52b3c7a6733ba41cb2462b829ab58a196b39db57177524f49baf7f08e8d68d26a72e37c1a95a2f1f05a51892aef2949732b62a38aadd58"
	secondEnvelope = "123920200203" + "490cc21292b05d0cc06ccbe91fb92e21b5a7c538811dc85e27a96e28104e1cf69c7166efab232807390da78a8b91e49c44b49a43feb941a1e46f2656e613e47b"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

const unusedDeviceID = "aha-00112233445566778899aabbccddeeff"

type storedLogin struct {
	Token            string `json:"token"`
	RefreshToken     string `json:"refreshToken"`
	ExpiredAt        string `json:"expiredAt"`
	RefreshExpiredAt string `json:"refreshExpiredAt"`
	UserID           string `json:"userId"`
	Host             string `json:"host"`
	UserRegion       struct {
		Region string `json:"region"`
	} `json:"userRegion"`
	Account struct {
		Username string `json:"username"`
	} `json:"account"`
}

type storedDevice struct {
	Private string `json:"privateKeyPEM"`
	Public  string `json:"publicKeyPEM"`
}

// WriteStorage writes the storage.json of an official client that is signed in
// to the account. As a real one can, it also has a device key that is not in use.
func (a Account) WriteStorage(path string) error {
	login := storedLogin{
		Token:            a.AccessToken,
		RefreshToken:     a.RefreshToken,
		ExpiredAt:        a.ExpiresAt.UTC().Format(timeLayout),
		RefreshExpiredAt: a.RefreshExpiresAt.UTC().Format(timeLayout),
		UserID:           a.UID,
		Host:             "https://" + a.Region.AccountHost(),
	}
	login.UserRegion.Region = strings.ToUpper(string(a.Region))
	login.Account.Username = a.Nickname

	wrappedLogin, loginErr := wrap(firstEnvelope, newSeed(), sim.JSON(login))
	device, deviceErr := wrapDevice(a.DeviceKey)
	unused, unusedErr := wrapDevice(newKey())
	if err := errors.Join(loginErr, deviceErr, unusedErr, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(sim.JSON(map[string]string{
		"theme":                                      "vs-dark",
		"telemetry.machineId":                        a.MachineID,
		"iCubeAuthInfo://icube.cloudide":             wrappedLogin,
		"iCubeAuthInfo://icube-dc:" + a.DeviceID:     device,
		"iCubeAuthInfo://icube-dc:" + unusedDeviceID: unused,
	})), 0o600)
}

func wrapDevice(key *ecdsa.PrivateKey) (string, error) {
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	public, publicErr := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err := errors.Join(privateErr, publicErr); err != nil {
		return "", err
	}
	return wrap(secondEnvelope, newSeed(), sim.JSON(storedDevice{
		Private: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
		Public:  string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
	}))
}

func newSeed() []byte {
	seed := make([]byte, 32)
	rand.Read(seed)
	return seed
}

// wrap puts text, preceded by its digest, in an envelope whose key follows
// from the seed that travels with it.
func wrap(envelope string, seed []byte, text string) (string, error) {
	constants, err := hex.DecodeString(envelope)
	if err != nil {
		return "", err
	}
	header, salt := constants[:6], constants[6:]
	hashedSeed := sha512.Sum512(seed)
	secret := sha512.Sum512(slices.Concat(hashedSeed[:], salt))
	block, err := aes.NewCipher(secret[:16])
	if err != nil {
		return "", err
	}

	digest := sha512.Sum512([]byte(text))
	padding := aes.BlockSize - len(text)%aes.BlockSize
	body := slices.Concat(digest[:], []byte(text), bytes.Repeat([]byte{byte(padding)}, padding))
	cipher.NewCBCEncrypter(block, secret[16:32]).CryptBlocks(body, body)
	return base64.StdEncoding.EncodeToString(slices.Concat(header, seed, body)), nil
}
