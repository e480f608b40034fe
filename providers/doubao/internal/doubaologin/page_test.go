package doubaologin

import (
	"maps"
	"testing"

	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

func TestCommonQueryComesFromTheMostTellingCall(t *testing.T) {
	const site = "https://www.doubao.com"
	resources := []string{
		site + "/chat/completion?device_id=1&msToken=signed&a_bogus=signed",
		site + "/im/chain/recent_conv?device_id=2&version_code=20800",
		site + "/im/chain/recent_conv?device_id=3&version_code=20800",
		site + "/passport?device_id=4&version_code=1",
		"https://ads.example/pixel?device_id=5",
	}
	for from, want := range map[int]doubaoaccount.CommonQuery{
		0: {"device_id": "1"},
		1: {"device_id": "3", "version_code": "20800"},
		3: {"device_id": "4", "version_code": "1"},
		4: {},
	} {
		if got := commonQuery(resources[from:], site); !maps.Equal(got, want) {
			t.Errorf("from call %d on: got %v, want %v", from, got, want)
		}
	}
}

func TestCookieHeader(t *testing.T) {
	account, err := doubaoaccount.New(doubaoaccount.Defaults(), t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	got := cookieHeader([]cookie{
		{"sid", "scoped", "www.doubao.com", "/passport"},
		{"sid", "a%7Cb=", ".doubao.com", "/"},
		{"sid", "second", "www.doubao.com", "/"},
		{"empty", "", ".doubao.com", "/"},
		{"foreign", "1", ".example.com", "/"},
		{"host", "2", "www.doubao.com", "/"},
	}, account)
	if want := "sid=a%7Cb=; host=2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
