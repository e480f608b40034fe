package traeaccount

import (
	"cmp"
	"net/http"
	"time"

	"github.com/google/uuid"
)

// Access is what a request to the data host needs.
type Access struct {
	// BaseURL is on the allowlist, and has no trailing slash.
	BaseURL string
	// UID is empty when it is not known.
	UID     string
	Product Product

	tokens Tokens
	device Device
	readAt time.Time
}

// Access reads the stored credentials, which may be due for Fresh. The error is a *providers.Error.
func (a *Account) Access() (Access, error) {
	stored, err := a.Load()
	if err != nil {
		return Access{}, err
	}
	return a.accessOf(stored), nil
}

// effective applies the user's versions. Trae lists no models for an old version code,
// and raising it must not take a new sign-in.
func (a *Account) effective(product Product) Product {
	product.AppVersion = First(a.overrides.AppVersion, product.AppVersion)
	product.PluginVersion = First(a.overrides.PluginVersion, product.PluginVersion)
	product.VersionCode = First(a.overrides.VersionCode, newerCode(product.VersionCode, a.realm.versionCode()))
	return product
}

func (a *Account) accessOf(stored Credentials) Access {
	return Access{
		BaseURL: cmp.Or(a.overrides.DataBaseURL, stored.Region.dataURL()),
		UID:     stored.User.UID,
		Product: a.effective(stored.Product),
		tokens:  stored.Tokens,
		device:  stored.Device,
		readAt:  time.Now(),
	}
}

// Edition is "ide" or "solo".
func (a Access) Edition() string {
	if editionOfClient(a.tokens.ClientID) == solo {
		return "solo"
	}
	return "ide"
}

// Secrets lists what must be removed from anything that Trae says.
func (a Access) Secrets() []string { return []string{a.tokens.AccessToken, a.tokens.RefreshToken} }

// Header returns the headers for one request, whose reply is of the type accept.
func (a Access) Header(accept string) http.Header {
	header := http.Header{
		"Accept":             {accept},
		"Content-Type":       {"application/json"},
		"User-Agent":         {"Trae/" + a.Product.AppVersion},
		"Authorization":      {tokenScheme + a.tokens.AccessToken},
		"X-Cloudide-Token":   {a.tokens.AccessToken},
		"X-Ide-Token":        {a.tokens.AccessToken},
		"X-App-Id":           {appID},
		"X-Device-Id":        {a.device.DeviceID},
		"X-Machine-Id":       {a.device.MachineID},
		"X-Request-Id":       {uuid.NewString()},
		"X-App-Version":      {a.Product.AppVersion},
		"X-Ide-Version":      {a.Product.AppVersion},
		"X-App-Version-Code": {a.Product.VersionCode},
		"X-Ide-Version-Code": {a.Product.VersionCode},
		"X-Ide-Version-Type": {a.Product.Quality},
	}
	if a.UID != "" {
		header.Set("X-Uid", a.UID)
	}
	return header
}
