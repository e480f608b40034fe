package statuspage

import (
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

// keptPresses is how many results each provider keeps.
const keptPresses = 30

// press is one use of a button that calls an upstream. When it has ended, Report or Error is set.
type press struct {
	Number  int          `json:"number"`
	Button  string       `json:"button"`
	Began   time.Time    `json:"began"`
	Running bool         `json:"running"`
	Report  *jobs.Report `json:"report"`
	Error   *Problem     `json:"error"`
}

// presses keeps the buttons' results, so that a reloaded page, or another one, shows them too.
type presses struct {
	mu         sync.Mutex
	count      int
	byProvider map[string][]*press // newest first
}

// run does a button's work, and keeps the result.
func (p *presses) run(provider, button string, work func() (*jobs.Report, error)) (report *jobs.Report, err error) {
	begun := p.begin(provider, button)
	defer func() { p.end(begun, report, err) }() // also after a panic, or the button would stay busy
	return work()
}

func (p *presses) begin(provider, button string) *press {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byProvider == nil {
		p.byProvider = map[string][]*press{}
	}
	p.count++
	begun := &press{Number: p.count, Button: button, Began: time.Now(), Running: true}
	list := slices.Insert(p.byProvider[provider], 0, begun)
	p.byProvider[provider] = list[:min(len(list), keptPresses)]
	return begun
}

func (p *presses) end(begun *press, report *jobs.Report, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	begun.Running = false
	begun.Report = report
	if err != nil {
		begun.Error = ProblemOf(providers.AsError(err))
	}
}

func (p *presses) read(provider string) (list []press) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, one := range p.byProvider[provider] {
		list = append(list, *one)
	}
	return list
}
