package trae

import "strings"

// Secrets lists what a capture must not hold of the sign-ins.
func (p *provider) Secrets() (secrets []string) {
	for _, r := range p.realms {
		stored, _ := r.account.Load() // a realm that is signed out has none
		secrets = append(secrets, stored.Tokens.AccessToken, stored.Tokens.RefreshToken,
			stored.User.UID, stored.User.EnterpriseID, stored.Device.DeviceID, stored.Device.MachineID)
		for line := range strings.Lines(stored.Device.PrivateKey) {
			if !strings.HasPrefix(line, "-----") {
				secrets = append(secrets, strings.TrimSpace(line))
			}
		}
	}
	return secrets
}
