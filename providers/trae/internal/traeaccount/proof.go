package traeaccount

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// deviceProof shows that the holder of a refresh token is the device that it was issued to.
type deviceProof struct {
	Signature string `json:"Signature"`
	Timestamp int64  `json:"Timestamp"`
	Nonce     string `json:"Nonce"`
}

func prove(stored Credentials, timestamp int64, nonce string) (*deviceProof, error) {
	key := parsePrivateKey(pemBytes(stored.Device.PrivateKey))
	if key == nil {
		return nil, errors.New("device.privateKey is not a P-256 key")
	}
	lines := []string{http.MethodPost, exchangePath, stored.Tokens.ClientID, stored.Tokens.RefreshToken, strconv.FormatInt(timestamp, 10), nonce}
	signed := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	signature, err := ecdsa.SignASN1(rand.Reader, key, signed[:])
	if err != nil {
		return nil, fmt.Errorf("device.privateKey cannot sign: %w", err)
	}
	return &deviceProof{Signature: base64.StdEncoding.EncodeToString(signature), Timestamp: timestamp, Nonce: nonce}, nil
}
