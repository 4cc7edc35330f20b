package app

import (
	"postern/internal/feature/digest"
	"postern/internal/supervisor"
)

func (in *instance) addDigest() {
	s := &digest.Service{
		Settings: in.settings.Load, Store: in.store, Control: in.control, Ledger: in.ledger, Alerts: in.alerts,
		Jobs: in.jobHistory, Runs: in.runHistory, Councils: in.council.History, Tasks: in.newTasks("digest"),
	}
	in.gateway.RegisterActions(s.Actions()...)
	s.Serve(in.commands)
	in.parts.Add(supervisor.Part{Name: "digest", Run: s.Run, Reload: s.Reload, Warnings: s.Warnings})
}
