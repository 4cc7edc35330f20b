package app

import (
	"postern/internal/chat"
	"postern/internal/feature/jobs"
	"postern/internal/supervisor"
)

func (in *instance) addJobs() {
	s := jobs.New(jobs.Config{
		Home: in.Home, Settings: in.settings.Load, Store: in.store, Core: in.gateway, Delivery: in.delivery, Meter: in.meter,
		Alert: in.alert, Log: in.Log, Tasks: in.newTasks("jobs"), Directory: in.discord.Directory,
		IsOperator: func(a chat.Author) bool { return in.settings.Load().IsOperator(a, in.discord.Directory()) },
	})
	if in.sandbox {
		s.SandboxDir = in.stateDir
	}
	in.gateway.RegisterActions(s.Actions()...)
	in.tools = append(in.tools, s.Tools()...)
	s.Serve(in.commands, in.running)
	in.jobItems, in.jobHistory = s.ConsoleItems, s.History
	in.parts.Add(supervisor.Part{Name: "jobs", Run: s.Run, Prune: s.Prune, Warnings: s.Warnings, Loaded: s.Loaded})
}
