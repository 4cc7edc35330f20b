package route

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"postern/adapters"
)

func TestAReloadKeepsTheAdaptersThatItDoesNotChange(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		f.run()
		f.edit("bob AGENT_TIMEOUT=10m AGENT_MAX_TOKENS_PER_DAY=5k DISCORD_ALLOW_BOTS=all", "spare AGENT_API_KEY=a-new-key")
		pass(0)
		wantEqual(t, "adapters made for bob", f.count(f.made, "bob"), 1)
		wantEqual(t, "adapters made for spare", f.count(f.made, "spare"), 2)
		wantEqual(t, "adapters open for spare", f.count(f.open, "spare"), 1)
	})
}

func TestAnACPRouteIsTheSameAfterAnotherProfileChanges(t *testing.T) {
	f := newFixture(t, nil, "bob AGENT_ADAPTER=acp AGENT_COMMAND=/bin/cat ONE=1 TWO=2 THREE=3", "spare")
	before := configOf(f.profile("bob"))
	f.edit("spare AGENT_API_KEY=a-new-key")
	wantEqual(t, "the same", before.equal(configOf(f.profile("bob"))), true)
	f.edit("bob AGENT_ADAPTER=acp AGENT_COMMAND=/bin/cat ONE=1 TWO=2 THREE=4")
	wantEqual(t, "the same with another environment", before.equal(configOf(f.profile("bob"))), false)
}

func TestAReplacedAdapterIsClosedOnceItsTurnsEnd(t *testing.T) {
	simulate(t, []string{"bob"}, func(t *testing.T, f *fixture) {
		f.run()
		f.does("bob", func(context.Context, adapters.Output) (adapters.Reply, error) {
			time.Sleep(time.Minute)
			return adapters.Reply{Text: "done"}, nil
		})
		var turn sync.WaitGroup
		turn.Go(func() {
			if reply, err := f.turn(t.Context(), "bob"); reply.Text != "done" {
				t.Errorf("the running turn ended with %v", err)
			}
		})
		pass(time.Second)
		f.edit("bob AGENT_API_KEY=a-new-key")
		pass(checkEvery)
		wantEqual(t, "adapters open during the turn", f.count(f.open, "bob"), 2)
		turn.Wait()
		pass(0)
		wantEqual(t, "adapters open after it", f.count(f.open, "bob"), 1)
	})
}

func TestNewSettingsStartWithACleanRecord(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		f.does("bob", fails(errRefused))
		wantError(t, f.Probe(t.Context(), f.profile("bob")), "refused")
		f.edit("bob AGENT_API_KEY=a-new-key")
		f.wantHealth("bob", "")
	})
}

func TestARemovedProfileIsClosedAndSaysSo(t *testing.T) {
	simulate(t, []string{"bob"}, func(t *testing.T, f *fixture) {
		f.run()
		bob := f.For(f.profile("bob"))
		must(t, os.RemoveAll(filepath.Join(f.home, "profiles", "bob")))
		f.edit()
		pass(time.Hour)
		wantEqual(t, "adapters open", f.count(f.open, "bob"), 0)
		wantEqual(t, "checks", f.count(f.checked, "bob"), 1)
		_, err := bob.Answer(t.Context(), adapters.Turn{}, adapters.Discard{})
		wantEqual(t, "the error", err, errOff)
	})
}

func TestShutdownClosesEveryAdapterForGood(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		stop := f.run()
		stop()
		f.edit("bob AGENT_API_KEY=a-new-key")
		f.wantHealth("bob", "off")
		wantEqual(t, "adapters open", f.count(f.open, "bob")+f.count(f.open, "spare"), 0)
	})
}

func TestATableThatClosesUnusedHasEveryRouteOff(t *testing.T) {
	simulate(t, pair, func(_ *testing.T, f *fixture) {
		f.Close()
		f.wantHealth("bob", "off")
	})
}
