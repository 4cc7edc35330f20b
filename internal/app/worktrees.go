package app

import (
	"context"

	"postern/internal/feature/worktrees"
	"postern/internal/rpc"
	"postern/internal/supervisor"
	"postern/internal/workdir"
	"postern/profiles"
)

func (in *instance) addWorktrees() {
	s := &worktrees.Service{
		Manager: in.workdirs, Settings: in.settings.Load, Directory: in.discord.Directory, Channels: in.discord.Channels,
		Nodes: in.remote, Tasks: in.newTasks("gateway"), Log: in.Log,
	}
	in.gateway.RegisterActions(s.Actions()...)
	s.Serve(in.commands)
	part := supervisor.Part{Name: "worktrees", Warnings: s.Warnings}
	if !in.sandbox { // The real gateway may be running on the same home, and only it knows its turns.
		part.Run, part.Reload = s.Run, s.Reload
	}
	in.parts.Add(part)
}

// Worktrees is `postern worktrees`. On a node, which has no socket for operators, it reads the worktrees' records itself.
func Worktrees(ctx context.Context, o Options) (report worktrees.Report, err error) {
	if set, err := o.load(); err == nil && o.describeNode(set) != "" {
		settings := func() *profiles.Set { return set }
		return (&worktrees.Service{Manager: workdir.NewManager(o.Home, o.Environ, settings), Settings: settings}).Report(ctx), nil
	}
	err = Query(ctx, o, func(to rpc.Caller) (err error) {
		report, err = worktrees.List.Call(ctx, to, struct{}{})
		return err
	})
	return report, err
}
