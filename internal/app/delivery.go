package app

import "postern/internal/supervisor"

func (in *instance) addDelivery() {
	in.delivery.Serve(in.commands, in.running())
	in.tools = append(in.tools, in.delivery.Tools()...)
	in.parts.Add(supervisor.Part{
		Name: "alerts", Run: in.alerts.Run, AfterCommand: in.alerts.AfterCommand, Reload: in.alerts.Reload, Warnings: in.alerts.Warnings,
	})
}
