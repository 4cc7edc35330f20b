package app

import (
	"postern/internal/feature/worktrees"
	"postern/internal/supervisor"
)

func (in *instance) addWorktrees() {
	s := &worktrees.Service{
		Manager: in.workdirs, Settings: in.settings.Load, Directory: in.discord.Directory, Channels: in.discord.Channels,
		Tasks: in.newTasks("gateway"), Log: in.Log,
	}
	in.gateway.RegisterActions(s.Actions()...)
	s.Serve(in.commands)
	part := supervisor.Part{Name: "worktrees", Warnings: s.Warnings}
	if !in.sandbox { // The real gateway may be running on the same home, and only it knows its turns.
		part.Run, part.Reload = s.Run, s.Reload
	}
	in.parts.Add(part)
}
