package traeaccount

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const tokenScheme = "Cloud-IDE-JWT "

// Credentials is the content of auth.json. The earlier Node tool reads and
// writes the same file, so the format is fixed.
type Credentials struct {
	Version   float64 `json:"version"`
	Source    string  `json:"source,omitempty"`
	Realm     Realm   `json:"realm"`
	Region    Region  `json:"region"`
	User      User    `json:"account"`
	Tokens    Tokens  `json:"auth"`
	Product   Product `json:"product"`
	Device    Device  `json:"device"`
	UpdatedAt string  `json:"updatedAt,omitempty"`
	// SignedInAt is what UpdatedAt was before the first renewal. The Node tool ignores this field.
	SignedInAt string `json:"signedInAt,omitempty"`
	// SpentImport is the digest of the imported refresh token, once we have spent it.
	// The app may still hold that token, and to import it again would lose the live
	// one. The Node tool ignores this field.
	SpentImport string `json:"spentImportDigest,omitempty"`
}

// User is who signed in. Any field may be empty.
type User struct {
	UID          string `json:"uid,omitempty"`
	Nickname     string `json:"nickname,omitempty"`
	EnterpriseID string `json:"enterpriseId,omitempty"`
}

// Tokens is the token pair, with the client and the host that can renew it.
type Tokens struct {
	AccessToken      string `json:"accessToken"`
	RefreshToken     string `json:"refreshToken"`
	ExpiresAt        Millis `json:"expiresAt"`
	RefreshExpiresAt Millis `json:"refreshExpiresAt,omitzero"`
	ClientID         string `json:"clientId"`
	AuthBaseURL      string `json:"authBaseUrl,omitempty"`
}

// Device is the installation that Trae issued the tokens to. The keys are P-256, in PEM.
type Device struct {
	MachineID  string `json:"machineId"`
	DeviceID   string `json:"deviceId"`
	PublicKey  string `json:"publicKey"`
	PrivateKey string `json:"privateKey"`
}

// parseCredentials reads an auth.json of realm. Its errors name fields, never values.
func parseCredentials(data []byte, realm Realm) (Credentials, error) {
	var c Credentials
	if !Decode(data, &c) {
		return Credentials{}, errors.New("it is not a JSON object")
	}
	err := c.normalize(realm)
	return c, err
}

// normalize trims every string, and checks that c is complete, belongs to realm and can be sent.
func (c *Credentials) normalize(realm Realm) error {
	for _, optional := range []*string{
		&c.Source, (*string)(&c.Realm), (*string)(&c.Region), &c.User.UID, &c.User.Nickname, &c.User.EnterpriseID, &c.Tokens.AuthBaseURL,
	} {
		*optional = strings.TrimSpace(*optional)
	}
	if err := checkSupported(string(c.Region), c.Tokens.AuthBaseURL); err != nil {
		return err
	}
	switch {
	case c.Version != 1:
		return errors.New("its version is not 1")
	case c.Realm != realm:
		return fmt.Errorf("its realm is not %s", realm)
	case !realm.has(c.Region):
		return fmt.Errorf("its region is not one of %s", realm.Name())
	}
	if c.Tokens.AuthBaseURL != "" {
		var ok bool
		if c.Tokens.AuthBaseURL, ok = realm.baseURL(accountRole, c.Tokens.AuthBaseURL); !ok {
			return fmt.Errorf("auth.authBaseUrl is not a known address of %s", realm.Name())
		}
	}
	for _, required := range []struct {
		name  string
		value *string
	}{
		{"auth.accessToken", &c.Tokens.AccessToken},
		{"auth.refreshToken", &c.Tokens.RefreshToken},
		{"auth.clientId", &c.Tokens.ClientID},
		{"product.appVersion", &c.Product.AppVersion},
		{"product.pluginVersion", &c.Product.PluginVersion},
		{"product.versionCode", &c.Product.VersionCode},
		{"product.quality", &c.Product.Quality},
		{"device.machineId", &c.Device.MachineID},
		{"device.deviceId", &c.Device.DeviceID},
		{"device.publicKey", &c.Device.PublicKey},
		{"device.privateKey", &c.Device.PrivateKey},
	} {
		*required.value = strings.TrimSpace(*required.value)
		if *required.value == "" {
			return fmt.Errorf("%s is missing", required.name)
		}
	}
	if !httpguts.ValidHeaderFieldValue(c.Tokens.AccessToken + c.User.UID + c.Device.MachineID + c.Device.DeviceID +
		c.Product.AppVersion + c.Product.VersionCode + c.Product.Quality) {
		return errors.New("a token, an ID or a version holds a line break or a control character, which no header can carry")
	}
	return nil
}
