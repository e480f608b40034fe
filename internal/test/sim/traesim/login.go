package traesim

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

var (
	traceForm    = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	verifierForm = regexp.MustCompile(`^[A-Za-z0-9_-]{64}$`)
)

// grant is what an authorization code is bound to.
type grant struct {
	region                         Region
	challenge, machineID, deviceID string
	system                         system
}

type loginRequest struct {
	ClientID, AuthCode, CodeVerifier, IDEVersion string

	DeviceInfo deviceInfo
}

// SetDeviceLimit says whether the accounts have used up their device slots. A
// login then succeeds only on the device that its account already has.
func (s *Server) SetDeviceLimit(reached bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deviceLimit = reached
}

// guidance gives no region, since nobody has signed in yet.
func (s *Server) guidance(region Region, req sim.Request) (http.HandlerFunc, error) {
	var r struct {
		Camel string `json:"loginTraceID"`
		Snake string `json:"login_trace_id"`
	}
	headers := [][2]string{{"accept", "application/json"}, {"content-type", "application/json"}}
	if err := errors.Join(checkHeaders(req.Header, headers, "user-agent"), decodeExactly(req.Body, &r)); err != nil {
		return badAccountRequest(), err
	}
	if r.Camel != r.Snake || !traceForm.MatchString(r.Camel) {
		return badAccountRequest(), fmt.Errorf("the trace ids %q and %q are not one UUID v4", r.Camel, r.Snake)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.traces[r.Camel] = region.Realm()
	var reply struct{ Result struct{ LoginHost string } }
	reply.Result.LoginHost = region.WebHost()
	return sim.Status(http.StatusOK, sim.JSON(reply)), nil
}

// checkLogin runs under s.mu. With an error comes the reply that refuses.
func (s *Server) checkLogin(realm string, req sim.Request) (c claim, refusal http.HandlerFunc, err error) {
	var r loginRequest
	if err := decodeExactly(req.Body, &r); err != nil {
		return c, badAccountRequest(), err
	}
	g, granted := s.grants[r.AuthCode]
	a, device := s.accounts[g.region], r.DeviceInfo
	digest := sha256.Sum256([]byte(r.CodeVerifier))
	switch {
	case s.spent[r.AuthCode]:
		return c, invalidGrant(), errSecondUse
	case !granted || g.region.Realm() != realm:
		return c, invalidGrant(), fmt.Errorf("AuthCode is unknown in the realm %s", realm)
	case r.ClientID != a.ClientID:
		return c, wrongClient(), fmt.Errorf("ClientID is %q, want %q", r.ClientID, a.ClientID)
	case device.PlatformCode != a.Platform:
		return c, otherDevice(), fmt.Errorf("PlatformCode is %q, want %q", device.PlatformCode, a.Platform)
	case !verifierForm.MatchString(r.CodeVerifier) || base64.RawURLEncoding.EncodeToString(digest[:]) != g.challenge:
		return c, invalidGrant(), errors.New("CodeVerifier is not the 48 bytes behind the challenge")
	case device.MachineID != g.machineID || device.DeviceID != g.deviceID || device.system() != g.system:
		return c, otherDevice(), errors.New("DeviceInfo is not the device of the authorization URL")
	}
	key, err := device.check(a.AppVersion, r.IDEVersion)
	headers := append(exchangeHeaders(), [2]string{"user-agent", "Trae/" + a.AppVersion})
	if err := errors.Join(err, checkHeaders(req.Header, headers)); err != nil {
		return c, badAccountRequest(), err
	}

	known := key.Equal(s.deviceKeys[g.region]) && device.MachineID == a.MachineID && device.DeviceID == a.DeviceID
	switch {
	case known:
	case device.DeviceID != "0" || !uuidForm.MatchString(device.MachineID):
		return c, otherDevice(), errors.New("a new device needs the DeviceID 0 and a UUID for its MachineID")
	case s.deviceLimit:
		s.spent[r.AuthCode] = true
		return c, AccountError(http.StatusForbidden, codeDeviceLimit, "too many devices"), errBlameless
	default:
		a.MachineID, a.DeviceID, a.DeviceKey = device.MachineID, device.DeviceID, nil
	}
	return claim{r.AuthCode, a, key}, nil, nil
}
