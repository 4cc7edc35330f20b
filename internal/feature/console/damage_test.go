package console_test

import (
	"strings"
	"testing"
)

func TestADamagedRowHidesNoOther(t *testing.T) {
	g := start(t, team)
	c := g.operator()
	first := g.say("general", "@Stella first")
	g.say("research", "@Stella second")
	g.await(c, "both replies", func(v view) bool {
		return len(v.Messages) == 4 && len(v.Chains) == 2 && v.Chains[0].Turns[0].State == "replied" && v.Chains[1].Turns[0].State == "replied"
	})
	id := first.ID
	g.exec("UPDATE messages SET extras = '{' WHERE id = " + id + "; UPDATE turns SET askers = '{' WHERE message = " + id)
	v := g.await(c, "both failures", func(v view) bool { return len(v.Failures) == 2 })
	if len(v.Messages) != 4 || len(v.Chains) != 2 {
		t.Errorf("got %d messages and %d chains, want 4 and 2", len(v.Messages), len(v.Chains))
	}
	if !strings.Contains(v.Failures[1], "the stored message "+id+" is damaged") {
		t.Errorf("got %q", v.Failures)
	}
}
