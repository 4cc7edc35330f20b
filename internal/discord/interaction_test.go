package discord

import (
	"context"
	"fmt"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func (r *rig) awaitCommands() {
	r.t.Helper()
	r.await("commands", func() bool { return len(r.Commands(r.Guild())) == 2 })
}

// actingRig answers each action with its argument, and if slow only once the answer is deferred.
func actingRig(t *testing.T, slow bool) (*rig, <-chan chat.Action) {
	t.Helper()
	r, actions := newRig(t), make(chan chat.Action, 1)
	r.core.act = func(a chat.Action) chat.Answer {
		actions <- a
		if slow {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			_ = r.Wait(ctx, func() bool { return len(r.Requests("POST", "/interactions/*/*/callback")) > 0 })
		}
		return chat.Answer{Text: "did " + a.Arg + a.Options["who"], Spent: a.Arg == "spend:1", Choices: []chat.Choice{{Value: a.Options[a.Completing] + "b"}}}
	}
	r.start()
	r.awaitLive()
	r.awaitCommands()
	return r, actions
}

func TestACommandIsAnsweredInPrivate(t *testing.T) {
	t.Parallel()
	for _, slow := range []bool{false, true} {
		t.Run(fmt.Sprint("slow=", slow), func(t *testing.T) {
			t.Parallel()
			r, actions := actingRig(t, slow)
			m, err := r.Command(t.Context(), r.you, r.StartThread(r.you, r.general, "aside"), "halt", sandbox.Args{"who": "@everyone"})
			succeed(t, err)
			equal(t, "answer", []any{m.Content, m.Ephemeral, m.Pings.None()}, []any{"did @everyone", true, true})
			a := <-actions
			equal(t, "action", a, chat.Action{
				ID: max(a.ID, 1), Name: "halt", Options: map[string]string{"who": "@everyone"}, Channel: r.thread("aside", "general"),
				By: chat.Author{Kind: chat.Person, ID: id(r.you.ID), Name: "you"},
			})
		})
	}
}

func TestAnOptionIsCompleted(t *testing.T) {
	t.Parallel()
	r, _ := actingRig(t, false)
	choices, err := r.Complete(t.Context(), r.you, r.general, "halt", "who", "bo")
	succeed(t, err)
	equal(t, "choices", choices, []string{"bob"})
}

func TestAMessageCommandNamesItsMessage(t *testing.T) {
	t.Parallel()
	r, actions := actingRig(t, false)
	target := r.Post(r.you, r.general, "hello").ID
	_, err := r.MessageCommand(t.Context(), r.you, target, "Why")
	succeed(t, err)
	a := <-actions
	equal(t, "action", []any{a.Name, a.Message}, []any{"Why", id(target)})
}

func TestAButtonIsAnsweredAndTakenOffWhenSpent(t *testing.T) {
	t.Parallel()
	for _, slow := range []bool{false, true} {
		for arg, left := range map[string]int{"spend:1": 0, "keep": 1} {
			t.Run(fmt.Sprint(arg, "/slow=", slow), func(t *testing.T) {
				t.Parallel()
				r, actions := actingRig(t, slow)
				p := r.notice("Go on, @everyone?")
				p.Buttons = []chat.Button{{Label: "Continue", Name: "continue", Arg: arg}}
				sent := r.send(p).ID
				_, err := r.Press(t.Context(), r.you, sent, "Continue")
				succeed(t, err)
				a := <-actions
				equal(t, "action", []any{a.Name, a.Arg, a.Message}, []any{"continue", arg, id(sent)})
				r.await("the answer", func() bool { return len(r.Ephemeral(r.you)) > 0 })
				equal(t, "answer", r.Ephemeral(r.you)[0].Content, "did "+arg)
				m := r.Message(sent)
				equal(t, "message", []any{m.Content, len(m.Buttons), m.Pings.None()}, []any{p.Text, left, true})
			})
		}
	}
}
