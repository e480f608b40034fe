package traeaccount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ImportOptions are the flags of the import command.
type ImportOptions struct {
	// Storage is the official client's storage.json; empty means its usual place.
	Storage string
	// Force allows the stored credentials to be replaced.
	Force bool
}

// Import copies the official client's sign-in. It only reads that client's
// storage, makes no request, and on failure leaves auth.json as it was. The error
// is a *providers.Error.
func (a *Account) Import(ctx context.Context, options ImportOptions) (Credentials, error) {
	if err := a.checkReplace(options.Force, ""); err != nil {
		return Credentials{}, err
	}
	path, err := a.findStorage(options.Storage)
	if err != nil {
		return Credentials{}, err
	}
	found, err := a.readStorage(path)
	if err != nil {
		return Credentials{}, err
	}
	next, err := a.credentialsFrom(found)
	if err != nil {
		return Credentials{}, err
	}

	unlock, err := a.lock(ctx)
	if err != nil {
		return Credentials{}, err
	}
	defer unlock()
	// Another process may have stored credentials since the first look.
	if err := a.checkReplace(options.Force, next.Tokens.RefreshToken); err != nil {
		return Credentials{}, err
	}
	return next, a.save(next)
}

// checkReplace says why what is stored must not give way to refreshToken, if so.
func (a *Account) checkReplace(force bool, refreshToken string) error {
	stored, err := a.Load()
	switch {
	case IsSignedOut(err), err != nil && force:
		return nil
	case err != nil:
		return err
	case !force:
		return authError("trae_credentials_exist", a.realm.Name()+" is already signed in",
			"to replace that sign-in, run: "+a.realm.ImportCommand()+" --force")
	case stored.Tokens.RefreshToken == refreshToken:
		return authError("trae_official_credentials_unchanged",
			fmt.Sprintf("the %s app holds the same sign-in as x-adapter", a.realm.Name()),
			"if that one no longer works, sign in again in the app, and then import")
	case stored.SpentImport == digest(refreshToken):
		return authError("trae_official_credentials_unchanged",
			fmt.Sprintf("the %s app still holds the sign-in that x-adapter has since renewed, which no longer works", a.realm.Name()),
			"keep x-adapter's, or sign in again in the app, and then import")
	}
	return nil
}

func (a *Account) credentialsFrom(found *storage) (Credentials, error) {
	device, err := found.device()
	if err != nil {
		return Credentials{}, a.refuse("invalid_trae_official_device", found.path, err)
	}
	login := &found.login
	signal := login.regionSignal()
	if signal != "" && (signal == "cn") != (a.realm == CN) {
		other := CN
		if a.realm == CN {
			other = Global
		}
		return Credentials{}, authError("trae_official_realm_mismatch",
			fmt.Sprintf("%s holds an account of %s", found.path, other.Name()), "import it with --realm "+string(other))
	}
	region := a.realm.pinRegion(signal, login.Host, login.LoginHost)
	authURL, ok := a.accountURL(First(login.Host, login.LoginHost), region)
	if !ok {
		return Credentials{}, a.realm.invalidHost("the account host in "+found.path, accountRole)
	}

	product, clientID := a.identity()
	accessToken := strings.TrimPrefix(First(login.Token, login.AccessToken), tokenScheme)
	next := Credentials{
		Version: 1,
		Source:  "official-client",
		Realm:   a.realm,
		Region:  region,
		User:    User{UID: login.UserID, Nickname: login.Account.Username, EnterpriseID: login.Account.Organization},
		Tokens: Tokens{
			AccessToken:      accessToken,
			RefreshToken:     login.RefreshToken,
			ExpiresAt:        cmp.Or(timestamp(login.ExpiredAt), timestamp(login.ExpiresAt), jwtExpiry(accessToken)),
			RefreshExpiresAt: cmp.Or(timestamp(login.RefreshExpiredAt), timestamp(login.RefreshExpiresAt)),
			ClientID:         clientID,
			AuthBaseURL:      authURL,
		},
		Product: product,
		Device:  device,
	}
	if err = next.normalize(a.realm); err == nil && next.Tokens.ExpiresAt == 0 {
		err = errors.New("the token has no expiry")
	}
	if err != nil {
		return Credentials{}, a.refuse("invalid_trae_official_credentials", found.path, err)
	}
	return next, nil
}

// accountURL returns where a sign-in is renewed, given the host that the official
// client noted. That can be a login host, which is never sent a token.
func (a *Account) accountURL(noted string, region Region) (base string, ok bool) {
	if base, ok = a.realm.baseURL(accountRole, withScheme(noted)); ok {
		return base, true
	}
	_, ok = a.realm.baseURL(loginRole, withScheme(noted))
	return cmp.Or(a.overrides.AuthBaseURL, region.accountURL()), ok || noted == ""
}

// device returns the one device that the tokens were issued to. A field that is
// absent stays empty, to be reported with the other gaps of a sign-in.
func (s *storage) device() (device Device, err error) {
	if len(s.devices) != 1 {
		return Device{}, fmt.Errorf("it holds %d device keys, not one", len(s.devices))
	}
	only := s.devices[0]
	if !regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`).MatchString(only.id) {
		return Device{}, errors.New("the device ID is malformed")
	}
	device = Device{MachineID: s.machineID, DeviceID: only.id, PublicKey: First(only.PublicKey), PrivateKey: First(only.PrivateKey)}
	if device.PublicKey != "" && device.PrivateKey != "" {
		device.PublicKey, device.PrivateKey, err = checkedKeys(device.PublicKey, device.PrivateKey)
	}
	return device, err
}
