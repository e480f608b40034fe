package shape_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/shape"
)

func TestShapeHoldsNamesTypesAndCounts(t *testing.T) {
	r := shape.New()
	r.Set("host", "api.example:8443")
	r.Add("rows", 2)
	r.Add("rows", 3)
	for _, name := range []string{"metadata", "output", "output", ""} {
		r.Event([]byte(name))
	}
	r.Unknown("output", []byte(`{"response":"my prompt","text":"my reply","n":7,"more":{"a":1}}`), "response")
	r.Code("4999")
	r.Code("4999")
	r.Code("not a number")

	want := "host=api.example:8443 rows=5 events=metadata:1,output:2,nameless:1 " +
		"unknown=output.text:string,output.n:number,output.more:object codes=4999"
	if got := r.String(); got != want {
		t.Errorf("shape:\n got %s\nwant %s", got, want)
	}
}

func TestNamesThatCouldBeValuesAreWithheld(t *testing.T) {
	for _, name := range []string{
		"the user's own sentence", "user_7391846502", "a_hunter_two_b", strings.Repeat("x", 41), "\x1b[31m", "`code`", "名字",
	} {
		r := shape.New("hunter_two")
		r.Event([]byte(name))
		r.Field(name, name, []byte(`1`))
		if got, want := r.String(), "events=?:1 unknown=?.?:number"; got != want {
			t.Errorf("name %q gives %q, want %q", name, got, want)
		}
	}
}

func TestListsAreBounded(t *testing.T) {
	r := shape.New()
	for i := range 900 {
		name := fmt.Sprint("name", i)
		r.Event([]byte(name))
		r.Field("event", name, []byte(`null`))
		r.Code(fmt.Sprint(i))
	}
	got := r.String()
	if strings.Contains(got, "name16") || !strings.Contains(got, "name15:1,...:884 ") || !strings.HasSuffix(got, "14,15,...") {
		t.Errorf("shape = %s", got)
	}
}

func TestAttachLeavesTheOriginalErrorAlone(t *testing.T) {
	r := shape.New()
	if err := r.Attach(nil); err != nil {
		t.Errorf("Attach(nil) = %v", err)
	}
	cause := errors.New("cause")
	original := &providers.Error{Code: "upstream_response_error", UpstreamCode: "4999", Err: cause}
	got := providers.AsError(r.Attach(original))
	if got.Shape != "codes=4999" || got.Code != original.Code || !errors.Is(got, cause) || original.Shape != "" {
		t.Errorf("Attach gave %+v, and left %+v", got, original)
	}
}

func TestFieldsListsNamesAndTypes(t *testing.T) {
	recorder := shape.New()
	if got := recorder.Fields(); got != "none" {
		t.Errorf("before any field: %q", got)
	}
	recorder.Unknown("body", []byte(`{"a":"x","known":1,"b":2}`), "known")
	if got, want := recorder.Fields(), "body.a:string, body.b:number"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
