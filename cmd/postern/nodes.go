package main

import (
	"context"
	"strings"

	"postern/internal/app"
	"postern/internal/node/link"
	"postern/internal/proc"
	"postern/internal/rpc"
)

type nodesCmd struct {
	List   nodesListCmd   `cmd:"" default:"withargs" help:"List the nodes, with version, load and last contact."`
	Invite nodesInviteCmd `cmd:"" help:"Print the line with which another machine joins. It is good once, for ten minutes."`
	Revoke nodesRevokeCmd `cmd:"" help:"Cut a node off, or withdraw its invitation."`
}

type nodesListCmd struct{ output }

func (c nodesListCmd) Run(ctx context.Context, o app.Options) error {
	return app.HubCommand(ctx, o, true, func(to rpc.Caller) error { return c.print(link.AskNodes.Call(ctx, to, struct{}{})) })
}

type nodesInviteCmd struct {
	output
	Name string `arg:"" help:"The node's name, such as laptop."`
}

func (c nodesInviteCmd) Run(ctx context.Context, o app.Options) error {
	return app.HubCommand(ctx, o, false, func(to rpc.Caller) error { return c.print(link.OrderInvite.Call(ctx, to, c.Name)) })
}

type nodesRevokeCmd struct {
	output
	Name string `arg:"" help:"The node's name."`
}

func (c nodesRevokeCmd) Run(ctx context.Context, o app.Options) error {
	return app.HubCommand(ctx, o, false, func(to rpc.Caller) error { return c.print(link.OrderRevoke.Call(ctx, to, c.Name)) })
}

type joinCmd struct {
	output
	// A chat or a terminal may have broken the line into several words.
	Invitation []string `arg:"" help:"What the gateway's \"postern nodes invite\" printed."`
}

func (c joinCmd) Run(ctx context.Context, o app.Options) error {
	return c.print(app.Join(ctx, o, strings.Join(c.Invitation, "")))
}

type nodeCmd struct{}

func (nodeCmd) Run(ctx context.Context, o app.Options) error { return app.WatchedNode(ctx, o) }

// killMarkedCmd is what the watchdog of `postern node` runs once that process has been killed.
type killMarkedCmd struct {
	Mark string `arg:""`
}

func (c killMarkedCmd) Run() error { return proc.KillMarked(c.Mark) }
