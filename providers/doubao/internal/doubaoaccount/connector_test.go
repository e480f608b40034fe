package doubaoaccount_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	sampleConnector = "40000000000000001"
	disabledBridge  = `{"connector_id":"2","name":"X Adapter Bridge","skill_type":1,"enabled":0}`
)

func TestAnEnabledConnectorOnALaterPageWins(t *testing.T) {
	client := signedIn(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(string(must(io.ReadAll(r.Body))), `"page_token":"two"`) {
			_, _ = io.WriteString(w, sample("01-connector-list.response.json"))
			return
		}
		fmt.Fprintf(w, `{"data":{"has_more":true,"next_page_token":"two","items":[%s]}}`, disabledBridge)
	})
	if id := must(client.Connector(t.Context())); id != sampleConnector {
		t.Errorf("found %q", id)
	}
}

func TestTheSearchForAConnectorEnds(t *testing.T) {
	pages := 0
	_, err := signedIn(t, func(w http.ResponseWriter, _ *http.Request) {
		pages++
		fmt.Fprintf(w, `{"data":{"has_more":true,"page_token":"%d","items":[{"connector_id":"3","name":"X Adapter Bridge","skill_type":2,"enabled":true}]}}`, pages)
	}).Connector(t.Context())
	wantError(t, err, "missing_doubao_bridge", 409)
	if pages != 10 {
		t.Errorf("read %d pages", pages)
	}
}

func TestEnsureConnectorLeavesAnExistingOneAlone(t *testing.T) {
	listing := func(list string) *doubaoaccount.Client {
		return signedIn(t, func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/list_by_user") {
				t.Errorf("called %s", r.URL.Path)
			}
			_, _ = io.WriteString(w, list)
		})
	}
	if got := must(listing(sample("01-connector-list.response.json")).EnsureConnector(t.Context())); got.Created || got.ConnectorID != sampleConnector {
		t.Errorf("got %+v", got)
	}
	_, err := listing(`{"data":{"items":[` + disabledBridge + `]}}`).EnsureConnector(t.Context())
	wantError(t, err, "doubao_bridge_disabled", 409)
}

func TestEnsureConnectorCreatesOnce(t *testing.T) {
	creation := jsonx.Members([]byte(sample("00-connector-create.json")))
	for lag, listed := range map[time.Duration]bool{5 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			var created []time.Time
			client := signedIn(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case strings.HasSuffix(r.URL.Path, "/create_personal"):
					created = append(created, time.Now())
					wantJSON(t, must(io.ReadAll(r.Body)), creation[0].Value)
					_, _ = w.Write(creation[1].Value)
				case len(created) > 0 && time.Since(created[0]) >= lag:
					_, _ = io.WriteString(w, sample("01-connector-list.response.json"))
				default:
					_, _ = io.WriteString(w, `{"code":0,"data":{"items":null}}`)
				}
			})
			want := doubaoaccount.Bridge{ConnectorID: sampleConnector, Created: true, Listed: listed}
			if got := must(client.EnsureConnector(t.Context())); got != want || len(created) != 1 {
				t.Errorf("with a lag of %s: %+v after %d creations", lag, got, len(created))
			}
		})
	}
}
