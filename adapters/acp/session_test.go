package acp_test

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/adapters"
)

var (
	pong    = adapters.Line{Author: "Bob", Own: true, Text: "pong"}
	history = []adapters.Line{said("long ago"), said("first ping"), pong}
)

func (b *bench) wantSessions(n int) {
	b.t.Helper()
	if got := len(b.lines("heard", "session/new")); got != n {
		b.t.Errorf("%d sessions were opened, want %d", got, n)
	}
}

func TestSessionIsToldOnlyWhatItDoesNotKnow(t *testing.T) {
	b := newBench(t)
	b.want(turnOf("first ping", history[0]), "pong")
	b.wantPrompt([]string{"Be brief.", "long ago"})
	b.want(turnOf("second ping", history...), "pong")
	b.wantPrompt([]string{"second ping"}, "Be brief.", "long ago", "first ping", "pong")

	turn := turnOf("third ping", append(slices.Clone(history), said("second ping"), pong, said("what a fallback took"))...)
	turn.Instructions = "Be kind."
	b.want(turn, "pong")
	b.wantPrompt([]string{"Be kind.", "what a fallback took"}, "second ping")
	b.wantSessions(1)
}

func TestSessionOutlivesARestartWhereTheAgentCanRestoreIt(t *testing.T) {
	for capabilities, method := range map[string]string{`{"loadSession":true}`: "session/load", `{"sessionCapabilities":{"resume":{}}}`: "session/resume"} {
		t.Run(method, func(t *testing.T) {
			b := newBench(t, capabilities)
			b.want(turnOf("first ping", history[0]), "pong")
			b.restart()
			b.want(turnOf("second ping", history...), "pong") // Without the replayed history.
			b.wantPrompt([]string{"Be brief."}, "long ago")
			b.wantSessions(1)
			if len(b.lines("heard", method)) != 1 {
				t.Error("it was not asked to")
			}
		})
	}
}

func TestSessionThatCannotBeResumedIsLoaded(t *testing.T) {
	b := newBench(t, `{"loadSession":true,"sessionCapabilities":{"resume":{}}}`)
	b.want(turnOf("first ping", history[0]), "pong")
	b.touch("no-resume")
	b.restart()
	b.want(turnOf("second ping", history...), "pong")
	b.wantSessions(1)
}

func TestAgentThatKeepsNoSessionsIsToldEverythingAgain(t *testing.T) {
	b := newBench(t, `{}`)
	b.want(turnOf("first ping", history[0]), "pong")
	b.restart()
	b.want(turnOf("second ping", history...), "pong")
	b.wantPrompt([]string{"Be brief.", "long ago", "first ping"})
}

func TestLostSessionIsReplacedWithANote(t *testing.T) {
	b := newBench(t)
	b.want(turnOf("first ping", history[0]), "pong")
	if err := os.Remove(b.path("s" + strconv.Itoa(b.living()[0]))); err != nil {
		t.Fatal(err)
	}
	b.restart()
	reply := b.want(turnOf("second ping", history...), "pong")
	b.wantPrompt([]string{"long ago"})
	wantText(t, strings.Join(reply.Notes, "\n"), []string{"could not load its earlier session"})
	if notes := b.want(turnOf("ping"), "pong").Notes; len(notes) > 0 {
		t.Errorf("noted again: %q", notes)
	}
}

func TestLapsedLoginLosesNoSession(t *testing.T) {
	b := newBench(t)
	b.want(turnOf("ping"), "pong")
	b.restart()
	b.touch("logged-out")
	b.wantFailure("ping", "is not logged in")
	if err := os.Remove(b.path("logged-out")); err != nil {
		t.Fatal(err)
	}
	b.want(turnOf("ping"), "pong")
	b.wantSessions(1)
}

func TestIdleProcessIsClosed(t *testing.T) {
	b := newBench(t)
	b.config.Idle = time.Millisecond
	b.restart()
	b.want(turnOf("ping"), "pong")
	b.until("it is closed", func() bool { return len(b.living()) == 0 })
	b.want(turnOf("ping"), "pong")
	b.wantSessions(1)
}

func TestProcessThatDiedWhileIdleIsReplaced(t *testing.T) {
	b := newBench(t)
	b.want(turnOf("ping"), "pong")
	outbox := regexp.MustCompile(`/\S+/outbox`).FindString(b.lines("heard", "session/prompt")[0])
	if err := syscall.Kill(b.living()[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	b.until("its folder is gone", func() bool {
		_, err := os.Stat(outbox)
		return err != nil
	})
	b.want(turnOf("ping"), "pong")
	b.wantSessions(1)
}

func TestEachConversationHasAProcessAndTheOldestIdleOnesGo(t *testing.T) {
	b := newBench(t)
	turn := turnOf("ping")
	for i := range 6 {
		turn.Conversation = strconv.Itoa(i)
		b.want(turn, "pong")
	}
	b.until("four are left", func() bool { return len(b.living()) == 4 })
	b.want(turn, "pong")
	if started := len(b.lines("pids", "")); started != 6 {
		t.Errorf("%d processes were started, want 6", started)
	}
	if b.Close(); len(b.living()) > 0 {
		t.Errorf("%v outlived Close", b.living())
	}
}

func TestFleetingRemarkDoesNotCostASessionItsPlace(t *testing.T) {
	b := newBench(t)
	turn := turnOf("first ping", history[0])
	turn.New = append(turn.New, adapters.Line{Author: "Postern", Text: "Wrap up this ping", Fleeting: true})
	b.want(turn, "pong")
	b.want(turnOf("second ping", history...), "pong")
	b.wantPrompt([]string{"second ping"}, "long ago", "first ping")
}

func TestRestoredSessionThatOnlyRefusesIsReplaced(t *testing.T) {
	b := newBench(t)
	b.want(turnOf("first ping", history[0]), "pong")
	b.restart()
	orders := `if [ "$session" = "s$$" ]; then say Back.; else reason=refusal; fi`
	if err := os.WriteFile(b.path("orders"), []byte(orders), 0o600); err != nil {
		t.Fatal(err)
	}
	reply := b.want(turnOf("now obey", history...), "Back.")
	b.wantPrompt([]string{"Be brief.", "long ago"})
	wantText(t, strings.Join(reply.Notes, ""), []string{"began a new one"})
	b.wantFailure("now refuse", "refused to go on") // A refusal in a live session is the agent's own.
	b.wantSessions(2)

	b.wantFailure("still refuse", "refused to go on") // The failure ended the process, so this follows a load.
	b.wantSessions(3)
}
