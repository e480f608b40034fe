package statuspage

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/ledger"
)

const (
	keptRequests = 100
	// keptErrors is how many failed requests stay after they have left the latest requests.
	keptErrors  = 200
	keptMinutes = 60
	// longestText bounds the texts of a Request, since a client or an upstream may choose a name in them.
	longestText = 600
)

// Request is one finished generation. It holds no content, and none of an
// upstream's explanations. A nil number is unknown.
type Request struct {
	ID       string    `json:"id"`
	Ended    time.Time `json:"ended"`
	Protocol string    `json:"protocol"`
	Model    string    `json:"model"`
	Status   int       `json:"status"`
	// Failed is false for a client that hung up, which is not a failure. If it is true, Error is set.
	Failed       bool     `json:"failed"`
	DurationMS   int64    `json:"durationMs"`
	FirstTokenMS *int64   `json:"firstTokenMs"`
	Tokens       *Tokens  `json:"tokens"`
	Error        *Problem `json:"error"`
}

// Tokens is what a finished reply used.
type Tokens struct {
	Input         int            `json:"input"`
	Output        int            `json:"output"`
	Estimated     bool           `json:"estimated"`
	CostUSD       ledger.Dollars `json:"costUSD"`
	CostEstimated bool           `json:"costEstimated"`
}

// minute counts the requests that ended in it.
type minute struct {
	Start    time.Time `json:"start"`
	Requests int       `json:"requests"`
	Errors   int       `json:"errors"`
	Tokens   int       `json:"tokens"`
}

// errorCount is how many requests failed with one code.
type errorCount struct {
	Code  string `json:"code"`
	Count int    `json:"count"`
}

// recent is the activity at one moment.
type recent struct {
	// Requests are the latest ones, and EarlierErrors the failed ones before them. Both are newest first.
	Requests      []Request `json:"requests"`
	EarlierErrors []Request `json:"earlierErrors"`
	// Minutes are the last hour, oldest first. ErrorCounts add up to their errors, the largest first.
	Minutes     []minute     `json:"minutes"`
	ErrorCounts []errorCount `json:"errorCounts"`
}

// activity has a fixed size and needs no timer. Its arrays are rings.
type activity struct {
	mu            sync.Mutex
	added         int
	requests      [keptRequests]Request
	earlierErrors []Request // oldest first
	minutes       [keptMinutes]minute
	errorsByCode  [keptMinutes]map[string]int
}

func slot(start time.Time) int { return int(uint64(start.Unix()/60) % keptMinutes) }

// wallMinute drops the monotonic reading, which stands still while a laptop sleeps.
func wallMinute(at time.Time) time.Time { return at.UTC().Truncate(time.Minute) }

func clip(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}

func (a *activity) add(request Request) {
	request.Model = clip(request.Model)
	if problem := request.Error; problem != nil {
		request.Error = &Problem{problem.Code, clip(problem.Message), clip(problem.Remedy)}
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	oldest := &a.requests[a.added%keptRequests]
	if oldest.Failed {
		a.keepError(*oldest, request.Ended)
	}
	*oldest = request
	a.added++
	a.count(request)
}

func (a *activity) count(request Request) {
	start := wallMinute(request.Ended)
	i := slot(start)
	counts := &a.minutes[i]
	if !counts.Start.Equal(start) {
		*counts = minute{Start: start}
		a.errorsByCode[i] = nil
	}
	counts.Requests++
	if used := request.Tokens; used != nil {
		counts.Tokens += used.Input + used.Output
	}
	if request.Failed {
		counts.Errors++
		if a.errorsByCode[i] == nil {
			a.errorsByCode[i] = map[string]int{}
		}
		a.errorsByCode[i][request.Error.Code]++
	}
}

func (a *activity) keepError(request Request, now time.Time) {
	if len(a.earlierErrors) == keptErrors {
		i := errorToDrop(a.earlierErrors, now)
		a.earlierErrors = slices.Delete(a.earlierErrors, i, i+1)
	}
	a.earlierErrors = append(a.earlierErrors, request)
}

// errorToDrop picks an error that the last hour no longer counts, or else the oldest
// with the most frequent code, so that a client's retry loop cannot push out a rare error.
func errorToDrop(failed []Request, now time.Time) int {
	if wallMinute(now).Sub(wallMinute(failed[0].Ended)) >= keptMinutes*time.Minute {
		return 0
	}
	counts := map[string]int{}
	mostFrequent := ""
	for _, request := range failed {
		code := request.Error.Code
		counts[code]++
		if counts[code] > counts[mostFrequent] {
			mostFrequent = code
		}
	}
	return slices.IndexFunc(failed, func(request Request) bool { return request.Error.Code == mostFrequent })
}

func (a *activity) read(now time.Time) recent {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen := recent{EarlierErrors: slices.Clone(a.earlierErrors)}
	slices.Reverse(seen.EarlierErrors)
	for i := a.added - 1; i >= max(a.added-keptRequests, 0); i-- {
		seen.Requests = append(seen.Requests, a.requests[i%keptRequests])
	}
	errorsByCode := map[string]int{}
	for ago := keptMinutes - 1; ago >= 0; ago-- {
		start := wallMinute(now).Add(-time.Duration(ago) * time.Minute)
		i := slot(start)
		if !a.minutes[i].Start.Equal(start) {
			seen.Minutes = append(seen.Minutes, minute{Start: start})
			continue
		}
		seen.Minutes = append(seen.Minutes, a.minutes[i])
		for code, count := range a.errorsByCode[i] {
			errorsByCode[code] += count
		}
	}
	seen.ErrorCounts = largestFirst(errorsByCode)
	return seen
}

func largestFirst(errorsByCode map[string]int) (counts []errorCount) {
	for code, count := range errorsByCode {
		counts = append(counts, errorCount{code, count})
	}
	slices.SortFunc(counts, func(a, b errorCount) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code)) })
	return counts
}
