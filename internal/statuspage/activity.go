package statuspage

import (
	"strings"
	"sync"
	"time"
)

const (
	keptRequests = 100
	keptMinutes  = 60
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
	// Failed is false for a client that hung up, which is not a failure.
	Failed       bool     `json:"failed"`
	DurationMS   int64    `json:"durationMs"`
	FirstTokenMS *int64   `json:"firstTokenMs"`
	Tokens       *Tokens  `json:"tokens"`
	Error        *Problem `json:"error"`
}

// Tokens is what a finished reply used.
type Tokens struct {
	Input     int  `json:"input"`
	Output    int  `json:"output"`
	Estimated bool `json:"estimated"`
}

// minute counts the requests that ended in it.
type minute struct {
	Start    time.Time `json:"start"`
	Requests int       `json:"requests"`
	Errors   int       `json:"errors"`
	Tokens   int       `json:"tokens"`
}

// activity is two rings, so it never grows and needs no timer.
type activity struct {
	mu       sync.Mutex
	added    int
	requests [keptRequests]Request
	minutes  [keptMinutes]minute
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
	start := wallMinute(request.Ended)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests[a.added%keptRequests] = request
	a.added++
	counts := &a.minutes[slot(start)]
	if !counts.Start.Equal(start) {
		*counts = minute{Start: start}
	}
	counts.Requests++
	if request.Failed {
		counts.Errors++
	}
	if used := request.Tokens; used != nil {
		counts.Tokens += used.Input + used.Output
	}
}

// read returns the requests, newest first, and every minute up to now, oldest first.
func (a *activity) read(now time.Time) (requests []Request, minutes []minute) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := a.added - 1; i >= max(a.added-keptRequests, 0); i-- {
		requests = append(requests, a.requests[i%keptRequests])
	}
	for ago := keptMinutes - 1; ago >= 0; ago-- {
		start := wallMinute(now).Add(-time.Duration(ago) * time.Minute)
		counts := a.minutes[slot(start)]
		if !counts.Start.Equal(start) {
			counts = minute{Start: start}
		}
		minutes = append(minutes, counts)
	}
	return requests, minutes
}
