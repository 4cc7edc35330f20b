package discord

import (
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

const panicReport = "recovered from a bug"

// panicOnText panics in the step that a message's text names.
func panicOnText(step string, m chat.Message) {
	if m.Text == step {
		panic("bug in " + step)
	}
}

func TestAPanicLosesOneMessageAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.core.fault = panicOnText
	r.start()
	r.awaitLive()
	for _, text := range []string{"before", "PreemptHalt", "between", "Receive", "after"} {
		r.Post(r.you, r.general, text)
	}
	equal(t, "from the socket", said(r.settle()), []string{"before", "between", "after"})
	equal(t, "reports", r.logs.count(panicReport), 2)
	equal(t, "dials", r.Counters().Dials, 1)

	r.whileDown(func() {
		r.core.fault = panicOnText
		r.Post(r.you, r.general, "Receive")
		r.Post(r.you, r.general, "missed")
	})
	equal(t, "from history", said(r.core.messages()), []string{"missed"})
	equal(t, "reports", r.logs.count(panicReport), 3)
}

func TestAPanicInTheTapLosesNoMessage(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.client.tap.Store(new(func(Event) { panic("bug in the tap") }))
	r.received(r.Post(r.you, r.general, "hello"))
	equal(t, "reported", r.logs.count(panicReport) > 0, true)
}

func TestAPanicFailsOneCommandAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.core.act = func(a chat.Action) chat.Answer {
		if a.Options["who"] == "bug" {
			panic("bug in a command")
		}
		return chat.Answer{Text: "Halted."}
	}
	r.start()
	r.awaitLive()
	r.awaitCommands()
	m, err := r.Command(t.Context(), r.you, r.general, "halt", sandbox.Args{"who": "bug"})
	succeed(t, err)
	equal(t, m.Content, strings.Contains(m.Content, "hit a bug"), true)
	m, err = r.Command(t.Context(), r.you, r.general, "halt", sandbox.Args{"who": "bob"})
	succeed(t, err)
	equal(t, "the next answer", m.Content, "Halted.")
	equal(t, "reports", r.logs.count(panicReport), 1)
}
