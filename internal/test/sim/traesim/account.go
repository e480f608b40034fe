package traesim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"strings"
	"time"
)

// Region is where an account lives. SG and US make up the Global realm.
type Region string

// The regions.
const (
	SG Region = "sg"
	US Region = "us"
	CN Region = "cn"
)

// Realm is "global" or "cn".
func (r Region) Realm() string {
	if r == CN {
		return "cn"
	}
	return "global"
}

// DataHost serves the region's catalog and chat.
func (r Region) DataHost() string {
	switch r {
	case CN:
		return "trae-api-cn.mchost.guru"
	case US:
		return "coreva-normal.trae.ai"
	default:
		return "coresg-normal.trae.ai"
	}
}

// AccountHost issues the region's tokens.
func (r Region) AccountHost() string {
	if r == CN {
		return "api.trae.cn"
	}
	return "growsg-normal.trae.ai"
}

// WebHost shows the region's sign-in page.
func (r Region) WebHost() string {
	if r == CN {
		return "www.trae.cn"
	}
	return "www.trae.ai"
}

// GuidanceHosts name the sign-in page. A client asks them in this order.
func (r Region) GuidanceHosts() []string {
	if r == CN {
		return []string{"api.trae.cn", "api.trae.com.cn", "www.trae.cn"}
	}
	return []string{"api.marscode.com", "api.trae.ai", "www.trae.ai"}
}

// accountHosts all know every account of the realm.
func (r Region) accountHosts() []string {
	if r == CN {
		return []string{"api.trae.cn", "api.trae.com.cn"}
	}
	return []string{"growsg-normal.trae.ai", "grow-normal.trae.ai"}
}

// loginHost appears in a callback, and is never the target of a request as such.
func (r Region) loginHost() string {
	switch r {
	case CN:
		return "api.trae.com.cn"
	case US:
		return "api-us-east.trae.ai"
	default:
		return "api-sg-central.trae.ai"
	}
}

// The two editions of the official client.
const (
	ideClientID  = "ono9krqynydwx5"
	idePlatform  = "IDE_PC"
	soloClientID = "en1oxy7wnw8j9n"
	soloPlatform = "SOLO_PC"
)

// Account is a user who is signed in on one device.
type Account struct {
	Region        Region
	UID, Nickname string

	AccessToken, RefreshToken   string
	ExpiresAt, RefreshExpiresAt time.Time

	MachineID, DeviceID string
	DeviceKey           *ecdsa.PrivateKey

	// The build of the official client that requests have to name.
	ClientID, Platform, AppVersion, PluginVersion, VersionCode, Quality string
}

// NewAccount returns an account of the IDE, with a new device key and tokens that are far
// from expiry. No two regions share a token.
func NewAccount(region Region) Account {
	a := Account{
		Region: region, UID: "1000000000000001", Nickname: "sample-用户",
		AccessToken: "FAKE-access-token-1", RefreshToken: "FAKE-refresh-token-1",
		ExpiresAt:        time.Date(2099, time.January, 1, 0, 0, 0, 0, time.UTC),
		RefreshExpiresAt: time.Date(2099, time.July, 1, 0, 0, 0, 0, time.UTC),
		MachineID:        strings.Repeat("ab", 32), DeviceID: "2000000000000002", DeviceKey: newKey(),
		ClientID: ideClientID, Platform: idePlatform,
		AppVersion: "3.6.2", PluginVersion: "2.3.91093", VersionCode: "20260924", Quality: "stable",
	}
	if region != SG {
		a.AccessToken = "FAKE-" + string(region) + "-access-token-1"
		a.RefreshToken = "FAKE-" + string(region) + "-refresh-token-1"
	}
	if region == CN {
		a.AppVersion = "3.4.20"
		a.PluginVersion = "2.3.91092"
		a.VersionCode = "20261110"
	}
	return a
}

// AsSolo returns the account as signed in to TRAE SOLO.
func (a Account) AsSolo() Account {
	a.ClientID = soloClientID
	a.Platform = soloPlatform
	a.AppVersion = "0.1.69"
	return a
}

func newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err) // crypto/rand does not fail
	}
	return key
}
