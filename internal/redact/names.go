package redact

import (
	"slices"
	"strings"
)

// NamesSecret reports whether a header, a cookie or a setting is named like a credential or an identity.
func NamesSecret(name string) bool {
	name = strings.ToLower(name)
	parts := []string{"key", "token", "secret", "pass", "auth", "cookie", "credential", "sig", "user", "uid", "account", "device", "machine", "install"}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}

// isPublicParameter lists the parameters of a query whose values name a version or a product, and never a person.
func isPublicParameter(name string) bool {
	switch name {
	case "api-version", "beta", "alt",
		"aid", "real_aid", "version_code", "pc_version", "doubao_pc_version", "client_version", "pkg_type",
		"device_platform", "doubao_device_platform", "web_platform", "samantha_web", "use-olympus-account",
		"language", "region", "sys_region", "sand_box_id":
		return true
	default:
		return false
	}
}

// isPrivateField lists the JSON fields that hold a credential, or identify a user or a device.
func isPrivateField(name string) bool {
	switch strings.Map(withoutSeparators, strings.ToLower(name)) {
	case "apikey", "xapikey", "authorization", "authorizationtoken", "accesstoken", "refreshtoken", "idtoken", "mstoken",
		"clientsecret", "privatekey", "password", "cookie", "cookies",
		"user", "userid", "uid", "secuid", "senderid", "secsender", "username", "nickname", "safetyidentifier",
		"accountid", "accountuuid", "enterpriseid", "tenantid",
		"deviceid", "localdeviceid", "devicename", "machineid", "webid", "teauuid", "installationid", "xcodexinstallationid":
		return true
	default:
		return false
	}
}

func withoutSeparators(r rune) rune {
	if r == '_' || r == '-' {
		return -1
	}
	return r
}
