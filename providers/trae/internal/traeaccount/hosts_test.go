package traeaccount

import (
	"strings"
	"testing"
)

func TestBaseURLs(t *testing.T) {
	const data = "https://coresg-normal.trae.ai"
	for value, allowed := range map[string]bool{
		data:                                 true,
		data + "//":                          true,
		"HTTPS://CoreSG-normal.trae.ai:443/": true,
		"coresg-normal.trae.ai":              false,
		"http://coresg-normal.trae.ai":       false,
		data + ":8443":                       false,
		data + "/api":                        false,
		data + "?a=b":                        false,
		data + "#a":                          false,
		data + ".example.invalid":            false,
		data + "@example.invalid":            false,
		"https://user@coresg-normal.trae.ai": false,
		"https://growsg-normal.trae.ai":      false, // another role
		"https://trae-api-cn.mchost.guru":    false, // another realm
		"https://127.0.0.1":                  false,
	} {
		if base, ok := Global.baseURL(dataRole, value); ok != allowed || ok && base != data {
			t.Errorf("baseURL(%q) = %q, %v", value, base, ok)
		}
	}
}

func TestAnOverrideOffTheAllowlistIsRefusedByName(t *testing.T) {
	const address = "https://FAKE-password@example.invalid"
	for key, overrides := range map[string]Overrides{
		"cn.web_base_url":  {WebBaseURL: address},
		"cn.auth_base_url": {AuthBaseURL: address},
		"cn.data_base_url": {DataBaseURL: address},
	} {
		_, err := New(CN, t.TempDir(), overrides, quietOptions(t))
		wantCode(t, err, "invalid_trae_host")
		if !strings.Contains(err.Error(), key) {
			t.Errorf("%q does not name %s", err, key)
		}
	}
}

func TestRegionPinning(t *testing.T) {
	for signal, want := range map[string]Region{
		"": regionSG, "SG": regionSG, "australia": regionSG, "russia": regionSG, "us_east": regionSG,
		"US": regionUS, "US-East": regionUS,
		"https://coreva-normal.trae.ai": regionUS, "https://api-us-east.trae.ai": regionUS,
	} {
		if got := Global.pinRegion("row", signal); got != want {
			t.Errorf("%q gives %s, want %s", signal, got, want)
		}
		if got := CN.pinRegion(signal); got != regionCN {
			t.Errorf("%q gives %s in the CN realm", signal, got)
		}
	}
}
