// Package control is the operator's service: status, halt, resume, answer and why. The
// command line, Discord and the console all use the one Service.
package control

import (
	"context"
	"strings"
	"time"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/ledger"
	"postern/internal/markdown"
	"postern/internal/node/link"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/profiles"
)

// The methods that the command line calls.
const (
	AskStatus   rpc.Method[struct{}, Status]     = "status"
	OrderHalt   rpc.Method[Target, Result]       = "halt"
	OrderResume rpc.Method[Target, Result]       = "resume"
	AskWhy      rpc.Method[chat.ID, Explanation] = "why"
	Try         rpc.Method[DryRun, Explanation]  = "try"

	AskQuestions rpc.Method[struct{}, Questions] = "questions"
	OrderAnswer  rpc.Method[Answer, Result]      = "answer"
)

// A Service reports on one gateway, and halts and resumes it. Any goroutine may use it.
type Service struct {
	Core     *gateway.Gateway
	Store    *store.Store
	Discord  *discord.Bots
	Routes   *route.Table
	Ledger   *ledger.Ledger
	Parts    *supervisor.Supervisor
	Nodes    func() []link.Node
	Settings func() *profiles.Set

	Version string
	Started time.Time // Zero if the gateway was started for one command only.
	Sandbox bool
}

// Serve answers the command line on server.
func (s *Service) Serve(server rpc.Server) {
	const by = "the command line"
	AskStatus.ServeAnyone(server, func(ctx context.Context, _ struct{}) (Status, error) { return s.Status(ctx), nil })
	OrderHalt.Serve(server, func(ctx context.Context, t Target) (Result, error) { return s.Halt(ctx, by, t) })
	OrderResume.Serve(server, func(ctx context.Context, t Target) (Result, error) { return s.Resume(ctx, by, t) })
	AskQuestions.Serve(server, func(ctx context.Context, _ struct{}) (Questions, error) { return s.Questions(ctx) })
	OrderAnswer.Serve(server, func(ctx context.Context, a Answer) (Result, error) { return s.Answer(ctx, by, a) })
	AskWhy.ServeAnyone(server, s.Why)
	Try.ServeAnyone(server, s.Try)
}

// Actions returns the commands that show the reports in Discord.
func (s *Service) Actions() []gateway.Action {
	return []gateway.Action{{
		Command: chat.Command{Name: "status", Description: "Show the agents, their turns and any halts"},
		Run:     func(ctx context.Context, _ chat.Action) (chat.Answer, error) { return asAnswer(s.Status(ctx), nil) },
	}, {
		Command: chat.Command{Name: "Why", OnMessage: true},
		Run:     func(ctx context.Context, a chat.Action) (chat.Answer, error) { return asAnswer(s.Why(ctx, a.Message)) },
	}}
}

// asAnswer shows a report as text that wraps on a phone, as far as one message goes.
func asAnswer(report interface{ markdown() string }, err error) (chat.Answer, error) {
	parts := markdown.Split(report.markdown(), chat.MaxText)
	if len(parts) > 1 {
		parts[0] += "\n-# The command line shows the rest."
	}
	return chat.Answer{Text: parts[0]}, err
}

// escapeLines returns text as Markdown that shows each of its lines as it is.
func escapeLines(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(markdown.Escape(line) + "\n")
	}
	return b.String()
}

// listItem returns a line of a list in Markdown.
func listItem(name, text string) string {
	return "- **" + markdown.Escape(name) + "**: " + markdown.Escape(text) + "\n"
}
