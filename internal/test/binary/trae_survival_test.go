package binary

import (
	"context"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// grace is the time that a process gets to do the wrong thing, where doing the
// right thing shows no sign. A slow machine can only make such a test pass.
const grace = 300 * time.Millisecond

func TestKill9DuringARefreshLeavesAWholeFile(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	random := rand.New(rand.NewPCG(1, 2))
	// The window widens after a kill before the save and narrows after one behind it,
	// so that the kills fall around the save on a machine of any speed.
	window, kept, replaced := 2*time.Millisecond, 0, 0
	for round := range 100 {
		account, before, old := w.trae.Account(traesim.SG), w.home.read(t, authFile(traesim.SG)), w.saved(traesim.SG)
		spent, release := w.trae.HoldExchange()
		p := w.refresh(traesim.SG)
		awaitValue(t, "the token is spent", spent)
		if round%10 != 0 { // one in ten dies while it waits for the reply
			release()
		}
		time.Sleep(time.Duration(random.Float64() * float64(window)))
		p.signal(syscall.SIGKILL)
		p.exitCode()
		release()

		now := w.saved(traesim.SG)
		switch now.Auth = old.Auth; {
		case w.home.read(t, authFile(traesim.SG)) == before:
			kept, window = kept+1, window*5/4
			w.trae.SetAccount(account)
		case now == old && w.holdsLiveTokens(traesim.SG):
			replaced, window = replaced+1, window*4/5
		default:
			t.Fatalf("round %d: auth.json is neither the old nor the new", round)
		}
		for path := range w.files(filepath.Dir(authFile(traesim.SG))) {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
				t.Fatalf("round %d: %s is %v, %v; want the mode 0600", round, path, info, err)
			}
		}
	}
	if t.Logf("%d old, %d new", kept, replaced); kept <= 10 || replaced == 0 {
		t.Error("the kills did not fall on both sides of the save")
	}
	w.refresh(traesim.SG).succeeds()
	w.wantExchanges(traesim.SG, 101)
}

// midExchange returns once a request has made the gateway spend the refresh token.
func (g *traeGateway) midExchange(ctx context.Context) (reply <-chan gatewayReply, release func()) {
	g.t.Helper()
	g.answers(traesim.SG)
	g.trae.ExpireAccessToken(traesim.SG)
	spent, release := g.trae.HoldExchange()
	g.t.Cleanup(release)
	reply = g.chatInBackground(ctx, traesim.SG)
	awaitValue(g.t, "the token is spent", spent)
	return reply, release
}

func TestAClientThatHangsUpMidExchangeLosesNoToken(t *testing.T) {
	t.Parallel()
	g := signedInFixture(t, traesim.SG).serve()
	ctx, hangUp := context.WithCancel(t.Context())
	reply, release := g.midExchange(ctx)
	hangUp()
	<-reply
	g.wantMetric("active_streams", 0)
	release()
	until(t, "the new token is saved", func() bool { return g.holdsLiveTokens(traesim.SG) })
	g.answers(traesim.SG)
	g.wantExchanges(traesim.SG, 1)
	g.wantSent(traesim.ChatPath, 3) // the abandoned request was not replayed
}

func TestAShutdownMidExchangeLosesNoToken(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"SIGTERM", "stop"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			w := signedInFixture(t, traesim.SG)
			w.home.write(t, tomlFile, "[server]\ndrain_timeout = '10ms'\n")
			g := w.serve()
			reply, release := g.midExchange(t.Context())
			last := g.process
			if how == "stop" {
				last = g.run("stop")
			} else {
				g.process.signal(syscall.SIGTERM)
			}
			(<-reply).want(t, http.StatusServiceUnavailable, "shutting_down")
			time.Sleep(grace)
			release()
			last.succeeds()
			w.wantExchanges(traesim.SG, 1)
			g.process.succeeds()
		})
	}
}

func TestASignalToTraeRefreshMidExchangeLosesNoToken(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := signedInFixture(t, traesim.SG)
			spent, release := w.trae.HoldExchange()
			p := w.refresh(traesim.SG)
			awaitValue(t, "the token is spent", spent)
			p.signal(signal)
			time.Sleep(grace)
			release()
			p.exitCode()
			w.wantExchanges(traesim.SG, 1)
		})
	}
}

func TestAGatewayWhoseDiskRefusesTheSaveServesFromMemory(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("prlimit"); err != nil {
		t.Skip("needs prlimit, to take the disk from a running process and give it back")
	}
	w := signedInFixture(t, traesim.SG)
	g, other := w.serve(), w.serve()
	limitFiles := func(size string) {
		w.runProgram("prlimit", "--pid", strconv.Itoa(g.process.cmd.Process.Pid), "--fsize="+size+":").succeeds()
	}
	g.answers(traesim.SG)
	other.answers(traesim.SG)
	before := w.home.read(t, authFile(traesim.SG))

	limitFiles("0")
	w.trae.ExpireAccessToken(traesim.SG)
	g.answers(traesim.SG)
	g.run("reload").succeeds()
	g.answers(traesim.SG)
	w.wantSent(traesim.ChatPath, 2+2+1)

	reply, command := other.chatInBackground(t.Context(), traesim.SG), w.refresh(traesim.SG)
	until(t, "the other gateway is refused", func() bool { return len(w.trae.Requests(traesim.ChatPath)) > 5 })
	time.Sleep(grace)
	w.wantSent(traesim.ExchangePath, 1)
	if w.home.read(t, authFile(traesim.SG)) != before {
		t.Error("auth.json changed although no write can succeed")
	}
	command.signal(syscall.SIGKILL) // had it started late, it would rightly renew the saved token
	command.exitCode()

	limitFiles("unlimited")
	(<-reply).want(t, http.StatusOK, "")
	w.wantExchanges(traesim.SG, 1)
}

func TestACommandOnADiskThatRefusesSpendsNothing(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t)
	w.importAccount(lapsedAccount(traesim.SG))
	defer w.unchanged(traesim.SG)()
	onFullDisk := func(args string) *traeProcess {
		return w.runProgram("sh", "-c", `ulimit -f 0 && exec "$0" `+args, w.home.Binary)
	}
	onFullDisk("trae refresh --realm global").fails("trae_credentials_not_saved")
	onFullDisk("trae login --realm global --no-browser").fails("trae_credentials_not_saved")
	onFullDisk("models").exitCode()
	w.wantSent("", 0)
}
