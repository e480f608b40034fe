package traeaccount

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	maxStorageBytes = 16 << 20

	machineIDKey    = "telemetry.machineId"
	loginKey        = "iCubeAuthInfo://icube.cloudide"
	deviceKeyPrefix = "iCubeAuthInfo://icube-dc:"
)

// storage is all that is taken from the official client's storage.json.
type storage struct {
	path      string
	machineID string
	login     officialLogin
	devices   []officialDevice
}

type officialLogin struct {
	Token            string      `json:"token"`
	AccessToken      string      `json:"accessToken"`
	RefreshToken     string      `json:"refreshToken"`
	ExpiredAt        jsonx.Value `json:"expiredAt"`
	ExpiresAt        jsonx.Value `json:"expiresAt"`
	RefreshExpiredAt jsonx.Value `json:"refreshExpiredAt"`
	RefreshExpiresAt jsonx.Value `json:"refreshExpiresAt"`
	UserID           string      `json:"userId"`
	Host             string      `json:"host"`
	LoginHost        string      `json:"loginHost"`
	UserRegion       jsonx.Value `json:"userRegion"` // an object or a string
	Account          struct {
		Username     string `json:"username"`
		Organization string `json:"organization"`
		UserTag      string `json:"userTag"`
		StoreRegion  string `json:"storeRegion"`
	} `json:"account"`
}

type officialDevice struct {
	id         string
	PublicKey  string `json:"publicKeyPEM"`
	PrivateKey string `json:"privateKeyPEM"`
}

// regionSignal is the account's own word for where it belongs, in lower case.
func (l *officialLogin) regionSignal() string {
	var named struct {
		Region   string `json:"region"`
		AIRegion string `json:"_aiRegion"`
	}
	Decode(l.UserRegion, &named)
	return strings.ToLower(First(named.Region, named.AIRegion, jsonx.Text(l.UserRegion), l.Account.UserTag, l.Account.StoreRegion))
}

// findStorage returns the path that the user gave, or else the first one in use.
func (a *Account) findStorage(given string) (string, error) {
	if given != "" {
		return a.machine.expand(given), nil
	}
	candidates := a.machine.storagePaths(a.realm)
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path, nil
		}
	}
	return "", a.missingStorage(candidates[0])
}

func (a *Account) missingStorage(path string) *providers.Error {
	return authError("missing_trae_official_storage",
		fmt.Sprintf("found no storage of the %s app at %s", a.realm.Name(), path),
		"sign in to the app on this machine, or name its storage.json with --storage")
}

func (a *Account) readStorage(path string) (*storage, error) {
	data, err := readSettled(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, a.missingStorage(path)
	case errors.Is(err, errUnsettled):
		return nil, authError("trae_official_storage_changed", path+" changed while it was read", "run the command again")
	case err != nil:
		return nil, a.refuse("invalid_trae_official_storage", path, withoutPath(err))
	}
	found, err := parseStorage(data)
	if err != nil {
		return nil, a.refuse("invalid_trae_official_storage", path, err)
	}
	found.path = path
	return found, nil
}

// refuse is the error for a storage that only the official client can put right.
func (a *Account) refuse(code, path string, cause error) *providers.Error {
	return authError(code, fmt.Sprintf("cannot import %s: %v", path, cause),
		fmt.Sprintf("open the %s app, sign in, and import again", a.realm.Name()))
}

var errUnsettled = errors.New("the file changed while it was read")

// readSettled reads a file that a running program may be writing.
func readSettled(path string) ([]byte, error) {
	before, err := os.Stat(path) // before opening, which a pipe would block
	switch {
	case err != nil:
		return nil, err
	case !before.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case before.Size() == 0:
		return nil, errors.New("it is empty")
	case before.Size() > maxStorageBytes:
		return nil, errors.New("it is larger than 16 MiB")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readUnchanged(file, before)
}

func readUnchanged(file fs.File, before fs.FileInfo) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, before.Size()))
	if err != nil {
		return nil, err
	}
	after, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return nil, errUnsettled
	}
	return data, nil
}

func parseStorage(data []byte) (*storage, error) {
	var values map[string]jsonx.Value
	if !Decode(data, &values) {
		return nil, errors.New("it is not a JSON object")
	}
	found := &storage{machineID: jsonx.Text(values[machineIDKey])}
	if err := unwrap(values[loginKey], &found.login); err != nil {
		return nil, fmt.Errorf("the sign-in %w", err)
	}
	for key, value := range values {
		if id, ok := strings.CutPrefix(key, deviceKeyPrefix); ok {
			device := officialDevice{id: id}
			if err := unwrap(value, &device); err != nil {
				return nil, fmt.Errorf("the device key %w", err)
			}
			found.devices = append(found.devices, device)
		}
	}
	return found, nil
}
