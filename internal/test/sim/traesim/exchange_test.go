package traesim

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// sampleServer knows the device of the sample refresh, and lives at its time.
func sampleServer(t *testing.T) (s *Server, body string, device deviceInfo) {
	t.Helper()
	var sample struct{ Request json.RawMessage }
	var r refreshRequest
	if err := json.Unmarshal([]byte(read(t, "refresh.json")), &sample); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(sample.Request, &r); err != nil {
		t.Fatal(err)
	}
	key, err := r.DeviceInfo.check("3.6.2", "3.6.2")
	if err != nil {
		t.Fatal(err)
	}
	s = newServer()
	s.deviceKeys[SG], s.now = key, func() time.Time { return time.Unix(r.DeviceProof.Timestamp, 0) }
	return s, string(sample.Request), r.DeviceInfo
}

func exchangeRequest(body string) *http.Request {
	req := httptest.NewRequest(http.MethodPost, "https://growsg-normal.trae.ai"+ExchangePath, strings.NewReader(body))
	req.Header = http.Header{
		"Accept": {"application/json"}, "Content-Type": {"application/json"},
		"X-Cloudide-Token": {""}, "User-Agent": {"Trae/3.6.2"},
	}
	return req
}

func wantExchangeRefused(t *testing.T, s *Server, req *http.Request, reason string) {
	t.Helper()
	before := s.Exchanges()
	w := send(s, req)
	if got := s.Refusals(); w.Code < 400 || s.Exchanges() != before || len(got) != 1 || !strings.Contains(got[0], reason) {
		t.Errorf("reply %d %s with the refusals %q, want one about %q", w.Code, w.Body, got, reason)
	}
}

func TestSampleRefreshWorksOnceAndRotatesBothTokens(t *testing.T) {
	s, body, _ := sampleServer(t)
	old := s.Account(SG)
	reply := send(s, exchangeRequest(body)).Body.String()
	now := s.Account(SG)
	for _, token := range []string{now.AccessToken, now.RefreshToken} {
		if token == old.AccessToken || token == old.RefreshToken || !strings.Contains(reply, token) || !slices.Contains(s.Secrets(), token) {
			t.Fatalf("reply %s, refusals %q, token %s", reply, s.Refusals(), token)
		}
	}
	if w := send(s, request(s, BatchCatalogPath, `{"functions":["chat_v3"]}`)); w.Code != http.StatusUnauthorized {
		t.Errorf("the old access token got %d", w.Code)
	}
	wantExchangeRefused(t, s, exchangeRequest(body), "second use")
}

func TestBrokenRefreshesAreRefused(t *testing.T) {
	for _, tt := range [][3]string{
		{`"ono9krqynydwx5"`, `"other"`, "ClientID"},
		{`"ClientSecret":""`, `"ClientSecret":"-"`, "ClientSecret"},
		{`"ClientSecret":"",`, ``, "missing"},
		{`"RefreshToken"`, `"refreshToken"`, "misspelt"},
		{`FAKE-refresh`, `FAKE-cn-refresh`, "unknown in the realm"},
		{`2000000000000002`, `0`, "another device"},
		{`"OSInfo":"linux"`, `"OSInfo":"mac"`, "no system"},
		{`"IDEVersion":"3.6.2"`, `"IDEVersion":"1"`, "IDEVersion"},
		{`1790000000`, `1790000001`, "Signature"},
		{`1790000000`, `1790000000000`, "Timestamp"},
		{`1790000000`, `"1790000000"`, "Timestamp"},
		{`0e0f"`, `0E0F"`, "Nonce"},
		{`0e0f"`, `0e00"`, "Signature"},
	} {
		s, body, _ := sampleServer(t)
		wantExchangeRefused(t, s, exchangeRequest(strings.Replace(body, tt[0], tt[1], 1)), tt[2])
	}
	for _, name := range []string{"Authorization", "X-Cloudide-Token"} {
		s, body, _ := sampleServer(t)
		req := exchangeRequest(body)
		req.Header.Set(name, "FAKE-access-token-1")
		wantExchangeRefused(t, s, req, "header")
	}
}

func TestAnInjectedReplySpendsTheNonceOnly(t *testing.T) {
	s, body, _ := sampleServer(t)
	s.Inject(ExchangePath, s.Echo(func(message string) http.HandlerFunc { return AccountError(500, "1", message) }))
	if got := send(s, exchangeRequest(body)).Body.String(); !strings.Contains(got, "FAKE-refresh-token-1 with FAKE-access-token-1") {
		t.Errorf("the echo is %s", got)
	}
	wantExchangeRefused(t, s, exchangeRequest(body), "Nonce")
}

func TestAHeldExchangeHasSpentTheToken(t *testing.T) {
	s, body, _ := sampleServer(t)
	spent, release := s.HoldExchange()
	status := make(chan int)
	go func() { status <- send(s, exchangeRequest(body)).Code }()
	<-spent
	wantExchangeRefused(t, s, exchangeRequest(body), "second use")
	release()
	if got := <-status; got != http.StatusOK {
		t.Errorf("the held exchange got %d", got)
	}
}

const sampleUUID = "00000000-0000-4000-8000-000000000001"

// beginLogin asks for guidance, and returns what a new device would then send.
func beginLogin(t *testing.T) (*Server, url.Values, loginRequest) {
	t.Helper()
	s, _, device := sampleServer(t)
	device.DeviceID, device.MachineID = "0", sampleUUID
	req := exchangeRequest(`{"loginTraceID":"` + sampleUUID + `","login_trace_id":"` + sampleUUID + `"}`)
	req.Host, req.URL.Path = "api.trae.ai", GuidancePath
	req.Header.Del("X-Cloudide-Token")
	if got := send(s, req).Body.String(); !strings.Contains(got, `"LoginHost":"www.trae.ai"`) {
		t.Fatalf("guidance: %s, %q", got, s.Refusals())
	}
	verifier := strings.Repeat("v", 64)
	digest := sha256.Sum256([]byte(verifier))
	q, err := url.ParseQuery("login_version=1&auth_from=trae&login_channel=native_ide&plugin_version=2.3.91093&auth_type=local" +
		"&client_id=ono9krqynydwx5&redirect=0&auth_callback_url=http://127.0.0.1:1/authorize&channel_name=common&device_id=0&x_device_id=0" +
		"&x_device_brand=Linux&x_device_type=linux&x_os_version=Linux&x_env=&x_app_version=3.6.2&x_app_type=stable&code_challenge_method=S256" +
		"&login_trace_id=" + sampleUUID + "&machine_id=" + sampleUUID + "&x_machine_id=" + sampleUUID +
		"&state=" + strings.Repeat("0", 48) + "&code_challenge=" + base64.RawURLEncoding.EncodeToString(digest[:]))
	if err != nil {
		t.Fatal(err)
	}
	callback, err := s.Authorize("https://www.trae.ai/authorization?"+q.Encode(), SG)
	if err != nil {
		t.Fatal(err)
	}
	login := loginRequest{ClientID: "ono9krqynydwx5", CodeVerifier: verifier, IDEVersion: "3.6.2", DeviceInfo: device}
	if err := json.Unmarshal([]byte(callback.Query.Get("authCodeInfo")), &login); err != nil {
		t.Fatal(err)
	}
	return s, q, login
}

func TestEveryAuthorizationParameterIsChecked(t *testing.T) {
	s, q, _ := beginLogin(t)
	for name := range q {
		for _, value := range []string{"", "wrong"} {
			changed := Callback{Query: q}.With(name, value).Query
			if _, err := s.Authorize("https://www.trae.ai/authorization?"+changed.Encode(), SG); err == nil {
				t.Errorf("%s=%q passed", name, value)
			}
		}
	}
}

func TestACodeNeedsItsVerifierAndWorksOnce(t *testing.T) {
	s, _, login := beginLogin(t)
	login.CodeVerifier = strings.Repeat("w", 64)
	wantExchangeRefused(t, s, exchangeRequest(sim.JSON(login)), "CodeVerifier")

	s, _, login = beginLogin(t)
	if w := send(s, exchangeRequest(sim.JSON(login))); w.Code != http.StatusOK || s.Account(SG).MachineID != sampleUUID {
		t.Fatalf("reply %d, refusals %q", w.Code, s.Refusals())
	}
	wantExchangeRefused(t, s, exchangeRequest(sim.JSON(login)), "second use")
}

func TestTheDeviceLimitStopsANewDevice(t *testing.T) {
	s, _, login := beginLogin(t)
	s.SetDeviceLimit(true)
	w := send(s, exchangeRequest(sim.JSON(login)))
	if w.Code != http.StatusForbidden || !strings.Contains(w.Body.String(), `"Code":"20401"`) || len(s.Refusals()) > 0 {
		t.Errorf("reply %d %s, refusals %q", w.Code, w.Body, s.Refusals())
	}
}
