// Package control is the operator's service: status, halt, resume and why. The
// command line, Discord and the console all use the one Service.
package control

import (
	"context"
	"fmt"
	"strings"
	"time"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/markdown"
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
)

// A Service reports on one gateway, and halts and resumes it. Any goroutine may use it.
type Service struct {
	Core     *gateway.Gateway
	Store    *store.Store
	Discord  *discord.Bots
	Routes   *route.Table
	Parts    *supervisor.Supervisor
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

// asAnswer shows a report as the terminal would, as far as one message goes.
func asAnswer(report fmt.Stringer, err error) (chat.Answer, error) {
	parts := markdown.Split("```\n"+strings.ReplaceAll(report.String(), "`", "'")+"```", chat.MaxText)
	if len(parts) > 1 {
		parts[0] += "\n-# The command line shows the rest."
	}
	return chat.Answer{Text: parts[0]}, err
}
