package traeaccount

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"

	"github.com/google/uuid"
)

// newDevice makes the identity of a device that Trae has not seen, and so has given no ID.
func newDevice() (Device, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Device{}, err
	}
	public, publicErr := x509.MarshalPKIXPublicKey(&key.PublicKey)
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	return Device{
		MachineID: uuid.NewString(), DeviceID: "0",
		PublicKey: First(pemText("PUBLIC KEY", public)), PrivateKey: First(pemText("PRIVATE KEY", private)),
	}, errors.Join(publicErr, privateErr)
}

// checkedKeys returns a P-256 key pair as auth.json holds it, in SPKI and PKCS #8.
// The private key may come in SEC 1 as well.
func checkedKeys(publicPEM, privatePEM string) (public, private string, err error) {
	key := parsePrivateKey(pemBytes(privatePEM))
	if key == nil || key.Curve != elliptic.P256() {
		return "", "", errors.New("the device's private key is not a P-256 key")
	}
	publicDER := pemBytes(publicPEM)
	if claimed, err := x509.ParsePKIXPublicKey(publicDER); err != nil || !key.PublicKey.Equal(claimed) {
		return "", "", errors.New("the device's public key does not belong to its private key")
	}
	privateDER, err := x509.MarshalPKCS8PrivateKey(key)
	return pemText("PUBLIC KEY", publicDER), pemText("PRIVATE KEY", privateDER), err
}

func parsePrivateKey(der []byte) *ecdsa.PrivateKey {
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(der) // nil on failure
	key, _ := parsed.(*ecdsa.PrivateKey)
	return key
}

func pemBytes(text string) []byte {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	return block.Bytes
}

func pemText(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}
