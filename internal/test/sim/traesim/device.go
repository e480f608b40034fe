package traesim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

// system is how a client describes its operating system.
type system struct{ Type, Brand, Version string }

func (s system) check() error {
	switch s {
	case system{"linux", "Linux", "Linux"}, system{"mac", "Apple", "macOS"}, system{"windows", "Microsoft", "Windows"}:
		return nil
	}
	return fmt.Errorf("device type, brand and OS version %q name no system", s)
}

type deviceInfo struct {
	DeviceID, MachineID                  string
	PlatformCode, DeviceType             string
	DeviceName, DeviceModel, DeviceBrand string
	ClientVersion, DevicePublicKey       string
	DeviceCPU, OSInfo, OSVersion         string
}

func (d deviceInfo) system() system { return system{d.OSInfo, d.DeviceBrand, d.OSVersion} }

// check looks at all but the ids and the platform, and returns the key that the device claims.
func (d deviceInfo) check(appVersion, ideVersion string) (*ecdsa.PublicKey, error) {
	switch {
	case d.DeviceType != "PC" || d.DeviceCPU != "":
		return nil, errors.New("DeviceType and DeviceCPU must be PC and empty")
	case d.DeviceName == "":
		return nil, errors.New("DeviceName is empty")
	case d.DeviceModel != d.DeviceBrand:
		return nil, errors.New("DeviceModel is not the brand")
	case d.ClientVersion != appVersion || ideVersion != appVersion:
		return nil, fmt.Errorf("ClientVersion and IDEVersion are %q and %q, want %q", d.ClientVersion, ideVersion, appVersion)
	}
	if block, _ := pem.Decode([]byte(d.DevicePublicKey)); block != nil && block.Type == "PUBLIC KEY" {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(*ecdsa.PublicKey); ok && key.Curve == elliptic.P256() {
			return key, d.system().check()
		}
	}
	return nil, errors.New("DevicePublicKey is not a P-256 key in SPKI PEM")
}
