package acp

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// hasCommand reports whether the agent has a turn's command. If not, the message is an
// ordinary one, as "/tmp is full" was meant to be, and the reply has a note.
func (s *session) hasCommand(ctx context.Context, c adapters.Command) bool {
	if c.Name == "" {
		return false
	}
	known := s.process.menu.awaitCommands(ctx)
	if slices.Contains(known, c.Name) {
		return true
	}
	note := "it has no command /" + c.Name + ", so it read that as an ordinary message"
	if len(known) > 0 {
		note += ". It has /" + strings.Join(known, ", /")
	}
	s.notes = append(s.notes, note)
	return false
}

// runCommand sends the command alone, since agents look for one only at the start
// of a prompt. The bookmark stays, so the next prompt has what was said meanwhile.
func (s *session) runCommand(ctx context.Context, e *exchange, turn adapters.Turn) (adapters.Reply, error) {
	name := "/" + turn.Command.Name
	reply, _, err := s.converse(e, turn, []sdk.ContentBlock{sdk.TextBlock(strings.TrimSpace(name + " " + turn.Command.Input))})
	if err != nil {
		return reply, err
	}
	if strings.TrimSpace(reply.Text) == "" {
		reply.Text = "Ran `" + name + "`."
	}
	s.instructions, s.place = "", "" // A command such as /compact may have dropped them.
	noteUnsaved(&reply, s.saveAccount(ctx))
	return reply, nil
}
