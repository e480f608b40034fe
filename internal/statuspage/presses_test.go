package statuspage

import (
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

func TestEachProviderKeepsItsLatestResults(t *testing.T) {
	var p presses
	_, _ = p.run("quiet", "quota", func() (*jobs.Report, error) {
		if during := p.read("quiet"); len(during) != 1 || !during[0].Running {
			t.Errorf("during the work, the presses are %+v", during)
		}
		return nil, &providers.Error{Code: "refused"}
	})
	var group sync.WaitGroup
	for range 100 {
		group.Go(func() {
			_, _ = p.run("busy", "quota", func() (*jobs.Report, error) { return &jobs.Report{}, nil })
			p.read("busy")
		})
	}
	group.Wait()

	if kept := p.read("busy"); len(kept) != keptPresses || kept[0].Number != 101 || kept[0].Report == nil {
		t.Errorf("kept %d presses, the newest %+v", len(kept), kept[0])
	}
	if kept := p.read("quiet"); len(kept) != 1 || kept[0].Running || kept[0].Error.Code != "refused" {
		t.Errorf("the other provider's presses are %+v", kept)
	}
}
