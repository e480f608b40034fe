package traesim

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// clockError is a guess: how far Trae lets a proof's time stray is not known.
const clockError = 5 * time.Minute

var nonceForm = regexp.MustCompile(`^[0-9a-f]{32}$`)

type refreshRequest struct {
	ClientID, ClientSecret, RefreshToken, IDEVersion string

	DeviceInfo  deviceInfo
	DeviceProof struct {
		Signature, Nonce string
		Timestamp        int64
	}
}

// checkRefresh runs under s.mu. With an error comes the reply that refuses.
func (s *Server) checkRefresh(realm string, req sim.Request) (c claim, refusal http.HandlerFunc, err error) {
	var r refreshRequest
	if err := errors.Join(checkHeaders(req.Header, exchangeHeaders(), "user-agent"), decodeExactly(req.Body, &r)); err != nil {
		return c, badAccountRequest(), err
	}
	for region, a := range s.accounts {
		if region.Realm() == realm && a.RefreshToken == r.RefreshToken {
			c = claim{r.RefreshToken, a, s.deviceKeys[region]}
		}
	}
	switch {
	case s.spent[r.RefreshToken]:
		return c, invalidGrant(), errSecondUse
	case c.proof == "":
		return c, invalidGrant(), fmt.Errorf("RefreshToken is unknown in the realm %s", realm)
	case s.now().After(c.account.RefreshExpiresAt):
		return c, invalidGrant(), errors.New("RefreshToken has expired")
	case r.ClientID != c.account.ClientID || r.ClientSecret != "":
		return c, wrongClient(), fmt.Errorf("ClientID is %q, want %q and an empty ClientSecret", r.ClientID, c.account.ClientID)
	}
	claimed, err := r.DeviceInfo.check(c.account.AppVersion, r.IDEVersion)
	if err != nil {
		return c, badAccountRequest(), err
	}
	if !claimed.Equal(c.key) || r.DeviceInfo.DeviceID != c.account.DeviceID || r.DeviceInfo.MachineID != c.account.MachineID {
		return c, otherDevice(), errors.New("DeviceInfo describes another device")
	}
	if r.DeviceInfo.PlatformCode != c.account.Platform {
		return c, otherDevice(), fmt.Errorf("PlatformCode is %q, want %q", r.DeviceInfo.PlatformCode, c.account.Platform)
	}
	if err := s.checkProof(r, c.key); err != nil {
		return c, badProof(), err
	}
	return c, nil, nil
}

func (s *Server) checkProof(r refreshRequest, key *ecdsa.PublicKey) error {
	proof := r.DeviceProof
	digest := sha256.Sum256(fmt.Appendf(nil, "POST\n%s\n%s\n%s\n%d\n%s", ExchangePath, r.ClientID, r.RefreshToken, proof.Timestamp, proof.Nonce))
	signature, err := base64.StdEncoding.Strict().DecodeString(proof.Signature)
	switch {
	case !nonceForm.MatchString(proof.Nonce) || s.spent[proof.Nonce]:
		return fmt.Errorf("the Nonce %q is not 16 new bytes in lower-case hex", proof.Nonce)
	case s.now().Sub(time.Unix(proof.Timestamp, 0)).Abs() > clockError:
		return fmt.Errorf("the Timestamp %d is not the present in seconds", proof.Timestamp)
	case err != nil || !ecdsa.VerifyASN1(key, digest[:], signature):
		return errors.New("the Signature does not verify")
	}
	s.spent[proof.Nonce] = true
	return nil
}
