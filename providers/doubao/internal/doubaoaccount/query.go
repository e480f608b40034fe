package doubaoaccount

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const webAppID = "497858"

// CommonQuery holds the parameters by which the web app names itself and its device.
type CommonQuery map[string]string

// CommonQueryOf picks them from the query of one of the web app's own calls.
func CommonQueryOf(values url.Values) CommonQuery {
	query := CommonQuery{}
	for key := range values {
		query.keep(key, values.Get(key))
	}
	return query
}

// parseCommonQuery takes anything but a JSON object for an empty one.
func parseCommonQuery(object []byte) CommonQuery {
	query := CommonQuery{}
	if !jsonx.IsObject(object) {
		return query
	}
	for _, member := range jsonx.Members(object) {
		if member.Value.Kind() == '"' {
			query.keep(member.Name, jsonx.Text(member.Value))
		}
	}
	return query
}

// keep goes by a list, so that a signature such as msToken is never stored or sent again.
func (q CommonQuery) keep(key, value string) {
	switch key {
	case "aid", "device_id", "device_platform", "doubao_device_platform", "doubao_pc_version", "fp", "language",
		"pc_version", "pkg_type", "real_aid", "region", "samantha_web", "sys_region", "tea_uuid", "tz_name",
		"use-olympus-account", "version_code", "web_id", "web_platform":
		if value != "" {
			q[key] = value
		}
	}
}

// Keys returns the names, sorted.
func (q CommonQuery) Keys() []string { return slices.Sorted(maps.Keys(q)) }

// DeviceID is the browser's own, and empty if it showed none.
func (q CommonQuery) DeviceID() string { return cmp.Or(q["device_id"], q["tea_uuid"], q["web_id"]) }

// values fills the gaps with the web app's constants. An ID is only ever copied.
func (q CommonQuery) values() url.Values {
	values := url.Values{
		"aid": {webAppID}, "real_aid": {webAppID}, "version_code": {"20800"},
		"device_platform": {"web"}, "doubao_device_platform": {"web"}, "web_platform": {"browser"},
		"language": {"zh"}, "region": {"CN"}, "sys_region": {"CN"},
		"samantha_web": {"1"}, "use-olympus-account": {"1"},
	}
	if id := cmp.Or(q["device_id"], q["web_id"], q["tea_uuid"]); id != "" {
		maps.Copy(values, url.Values{"device_id": {id}, "web_id": {id}, "tea_uuid": {id}})
	}
	for key, value := range q {
		values.Set(key, value)
	}
	return values
}
