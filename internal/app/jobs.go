package app

import (
	"postern/internal/chat"
	"postern/internal/feature/jobs"
	"postern/internal/supervisor"
)

func (in *instance) addJobs() {
	s := jobs.New(jobs.Config{
		Home: in.Home, Settings: in.settings.Load, Store: in.store, Core: in.gateway, Delivery: in.delivery,
		Alert: in.alert, Log: in.Log, Tasks: in.newTasks("jobs"), Sandbox: in.sandbox, Directory: in.discord.Directory,
		IsOperator: func(a chat.Author) bool { return in.settings.Load().IsOperator(a, in.discord.Directory()) },
	})
	in.gateway.RegisterActions(s.Actions()...)
	s.Serve(in.commands, in.running)
	in.jobItems = s.ConsoleItems
	in.parts.Add(supervisor.Part{Name: "jobs", Run: s.Run, Prune: s.Prune, Warnings: s.Warnings, Loaded: s.Loaded})
}
