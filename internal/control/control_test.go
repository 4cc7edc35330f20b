package control_test

import (
	"strings"
	"testing"

	"postern/internal/control"
	"postern/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestEachTargetIsHaltedShownAndResumed(t *testing.T) {
	r := harness.NewParallel(t).Start()
	for scope, target := range map[string]control.Target{"all": {}, "profile": {Profile: "@Bob"}, "channel": {Channel: "#general"}} {
		wantText(t, harness.Call(r, control.OrderHalt, target).Summary, "Halted")
		status := harness.Call(r, control.AskStatus, struct{}{})
		if len(status.Halts) != 1 || status.Halts[0].Scope != scope || status.Halts[0].By != "the command line" {
			t.Errorf("%s: got the halts %+v", scope, status.Halts)
		}
		if got := status.Profile("bob").Halted; got != (scope != "channel") {
			t.Errorf("%s: Bob is shown as halted: %v", scope, got)
		}
		wantText(t, harness.Call(r, control.OrderResume, target).Summary, "Resumed")
	}
}

func TestAnUnknownTargetHaltsNothing(t *testing.T) {
	r := harness.NewParallel(t).Start()
	for want, target := range map[string]control.Target{`no profile called "bobb"`: {Profile: "bobb"}, `called "nowhere"`: {Channel: "nowhere"}} {
		if _, err := harness.TryCall(r, control.OrderHalt, target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if halts := harness.Call(r, control.AskStatus, struct{}{}).Halts; len(halts) > 0 {
		t.Errorf("got the halts %+v", halts)
	}
}

func TestAHaltWithoutAGatewayHoldsAtTheNextStart(t *testing.T) {
	r := harness.NewParallel(t)
	wantText(t, harness.Call(r, control.OrderHalt, control.Target{Profile: "bob"}).Summary, "this holds when it starts")
	r.Start()
	wantText(t, harness.Call(r, control.Try, control.DryRun{Text: "@Bob @Stella hello", In: "general"}).String(),
		"not woken: a HALT was in force", "woken: it was addressed")
	r.WantWoken()
}

func TestWhyExplainsAMessage(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", harness.Say("Hello."))
	m := r.Start().Say("@Bob hello")
	r.Hear("Bob", r.General, "Hello.")
	wantText(t, r.Why(m.ID), "woken: it was addressed", "; turn ", "not woken: someone else was addressed")
}
