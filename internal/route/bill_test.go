package route

import (
	"context"
	"math"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"postern/adapters"
	"postern/internal/cost"
	"postern/internal/store"
	"postern/internal/work"
)

const limited = "bob AGENT_MAX_TOKENS_PER_DAY=100"

func spends(input, output int64) behaviour {
	return replies(adapters.Reply{Text: "bob", Usage: adapters.Usage{Input: input, Output: output}})
}

func openStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "postern.db"))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestTheDailyLimitOutlivesARestartAndEndsAtMidnight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // Its clock starts at midnight UTC.
		s := openStore(t)
		f := newFixture(t, s, limited)
		f.does("bob", spends(40, 10))
		f.wantAnswer("bob", "bob")
		f.wantAnswer("bob", "bob")

		time.Sleep(24*time.Hour - time.Second)
		f = newFixture(t, s, limited)
		f.does("bob", spends(40, 10))
		f.run()
		f.wantHealth("bob", "used 100 tokens today")
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "its limit is 100", "AGENT_MAX_TOKENS_PER_DAY")
		wantError(t, f.Probe(t.Context(), f.profile("bob")), "its limit is 100")
		f.wantAsked()

		pass(time.Second)
		f.wantHealth("bob", "")
		f.wantAnswer("bob", "bob")
		f.wantAnswer("bob", "bob")
		f.wantHealth("bob", "used 100 tokens today")
	})
}

func TestARouteAtItsLimitFallsBackUntilTheLimitIsRaised(t *testing.T) {
	simulate(t, []string{limited + " AGENT_FALLBACK=spare", "spare"}, func(_ *testing.T, f *fixture) {
		f.does("bob", spends(100, 0))
		f.wantAnswer("bob", "bob")
		f.wantAnswer("bob", "spare")
		f.edit("bob AGENT_MAX_TOKENS_PER_DAY=150 AGENT_FALLBACK=spare")
		f.wantAnswer("bob", "bob")
		f.wantAnswer("bob", "spare")
	})
}

func TestTokensAreChargedToTheRouteThatUsedThemEvenIfItFails(t *testing.T) {
	simulate(t, []string{limited + " AGENT_FALLBACK=spare", "spare AGENT_MAX_TOKENS_PER_DAY=1"}, func(t *testing.T, f *fixture) {
		f.does("bob", func(context.Context, adapters.Output) (adapters.Reply, error) {
			return adapters.Reply{Usage: adapters.Usage{Input: 120}}, errRefused
		})
		f.does("spare", spends(7, 2))
		reply, err := f.turn(t.Context(), "bob")
		must(t, err)
		wantEqual(t, "the turn's usage", reply.Usage, adapters.Usage{Input: 127, Output: 2})
		f.wantHealth("bob", "used 120 tokens")
		f.wantHealth("spare", "used 9 tokens")
	})
}

func TestAbsurdCountsCannotLiftTheLimit(t *testing.T) {
	simulate(t, []string{limited}, func(_ *testing.T, f *fixture) {
		f.does("bob", spends(-1000, 60))
		f.wantAnswer("bob", "bob")
		f.does("bob", spends(math.MaxInt64, math.MaxInt64))
		f.wantAnswer("bob", "bob")
		f.wantHealth("bob", "its limit is 100")
	})
}

func TestSessionIDsAreKeptByRouteUntilForgottenOrLongUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t)
		bob, spare := sessions{s, "bob"}, sessions{s, "spare"}
		want := func(of sessions, conversation, id string) {
			t.Helper()
			got, err := of.Session(t.Context(), conversation)
			must(t, err)
			wantEqual(t, of.route+"'s id for "+conversation, got, id)
		}
		for _, conversation := range []string{"used", "unused", "forgotten"} {
			must(t, bob.SetSession(t.Context(), conversation, "old"))
		}
		must(t, bob.SetSession(t.Context(), "used", "new"))
		must(t, bob.SetSession(t.Context(), "forgotten", ""))
		want(bob, "forgotten", "")
		want(spare, "used", "")

		time.Sleep(sessionLife - time.Hour)
		want(bob, "used", "new")
		time.Sleep(2 * time.Hour)
		newFixture(t, s).run()
		want(bob, "used", "new")
		want(bob, "unused", "")
	})
}

func TestAnEstimateFromBeforeTheFirstMeteredCallIsWithdrawn(t *testing.T) {
	f := newFixture(t, openStore(t), limited)
	candidates := f.acquire("bob")
	defer release(candidates)
	ctx, b := f.openBill(t.Context(), candidates[0], false, func() {})
	wantError(t, b.proceed(ctx, adapters.Usage{Input: 100, Estimated: true}), "used 100 tokens today")

	b.sawCall(nil)
	b.close(t.Context(), adapters.Usage{Input: 100}, nil)
	f.does("bob", spends(1, 1))
	f.wantAnswer("bob", "bob") // Nothing is left of the estimate or the report, which would use up the limit.
}

func TestARouteThatIsTriedLastIsHeldToItsLimit(t *testing.T) {
	simulate(t, []string{limited + " AGENT_FALLBACK=spare", "spare"}, func(t *testing.T, f *fixture) {
		f.checksAs("bob", errRefused)
		f.run()
		f.does("spare", func(ctx context.Context, _ adapters.Output) (adapters.Reply, error) {
			f.spent.Record(ctx, work.Charge{ID: "another turn's", Route: f.profile("bob"), Usage: cost.Usage{Input: 100}, Final: true})
			return adapters.Reply{}, errRefused
		})
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "its limit is 100")
		f.wantAsked("spare")
	})
}
