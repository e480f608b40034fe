package statuspage

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func noon() time.Time { return time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC) }

func TestOnlyTheLatestRequestsAreKeptButAllAreCounted(t *testing.T) {
	var a activity
	for i := range 1000 {
		a.add(Request{ID: strconv.Itoa(i), Ended: noon(), Failed: i%10 == 0, Error: &Problem{Code: "refused"}, Tokens: &Tokens{Input: 2, Output: 1}})
	}
	seen := a.read(noon())
	requests, minutes := seen.Requests, seen.Minutes
	if len(requests) != keptRequests || requests[0].ID != "999" || requests[keptRequests-1].ID != "900" {
		t.Errorf("kept %d requests, from %s back to %s", len(requests), requests[0].ID, requests[len(requests)-1].ID)
	}
	if got, want := minutes[keptMinutes-1], (minute{noon(), 1000, 100, 3000}); got != want {
		t.Errorf("this minute = %+v, want %+v", got, want)
	}
}

func failure(id, code string, ended time.Time) Request {
	return Request{ID: id, Ended: ended, Failed: true, Error: &Problem{Code: code}}
}

func TestARareErrorOutlastsAFloodOfOthersForAnHour(t *testing.T) {
	var a activity
	flood := func(at time.Time) recent {
		for i := range 1000 {
			a.add(failure(strconv.Itoa(i), "frequent", at))
		}
		return a.read(at)
	}
	a.add(failure("rare one", "rare", noon()))

	seen := flood(noon().Add(59 * time.Minute))
	if kept := seen.EarlierErrors; len(kept) != keptErrors || kept[0].ID != "899" || kept[keptErrors-1].ID != "rare one" {
		t.Errorf("kept %d errors, from %s back to %s", len(kept), kept[0].ID, kept[len(kept)-1].ID)
	}
	if want := []errorCount{{"frequent", 1000}, {"rare", 1}}; !slices.Equal(seen.ErrorCounts, want) {
		t.Errorf("counted %v, want %v", seen.ErrorCounts, want)
	}

	seen = flood(noon().Add(time.Hour))
	if oldest := seen.EarlierErrors[keptErrors-1]; oldest.ID != "700" {
		t.Errorf("an hour on, the oldest error is %s", oldest.ID)
	}
	if want := []errorCount{{"frequent", 2000}}; !slices.Equal(seen.ErrorCounts, want) {
		t.Errorf("an hour on, counted %v, want %v", seen.ErrorCounts, want)
	}
}

func TestAMinuteLeavesTheChartAfterAnHour(t *testing.T) {
	var a activity
	a.add(Request{Ended: noon().Add(59 * time.Second)})
	if minutes := a.read(noon().Add(59 * time.Minute)).Minutes; minutes[0].Requests != 1 {
		t.Errorf("the oldest minute = %+v", minutes[0])
	}
	later := noon().Add(time.Hour)
	for want := range 2 {
		total := 0
		for _, m := range a.read(later).Minutes {
			total += m.Requests
		}
		if total != want {
			t.Errorf("an hour on, the chart has %d requests, want %d", total, want)
		}
		a.add(Request{Ended: later})
	}
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	var a activity
	long := "x" + strings.Repeat("模", 1<<16)
	a.add(Request{Ended: noon(), Model: long, Error: &Problem{Message: long, Remedy: long}})
	requests := a.read(noon()).Requests
	for _, text := range []string{requests[0].Model, requests[0].Error.Message, requests[0].Error.Remedy} {
		if len(text) > longestText+len("…") || !utf8.ValidString(text) || !strings.HasSuffix(text, "模…") {
			t.Errorf("kept %d bytes: %.20q", len(text), text)
		}
	}
}

func TestRecordingASuccessAllocatesNothing(t *testing.T) {
	page, request := New(nil, nil), Request{ID: "xa_1", Ended: noon(), Model: "a-m", Tokens: &Tokens{Input: 1}}
	if allocations := testing.AllocsPerRun(1000, func() { page.Add(request) }); allocations != 0 {
		t.Errorf("%v allocations for each request", allocations)
	}
}

func BenchmarkAdd(b *testing.B) {
	page, request := New(nil, nil), Request{ID: "xa_1", Ended: noon(), Model: "a-m", Tokens: &Tokens{Input: 1}}
	for b.Loop() {
		page.Add(request)
	}
}
