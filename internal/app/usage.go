package app

import (
	"postern/internal/chat"
	"postern/internal/feature/usage"
)

func (in *instance) addUsage() {
	s := &usage.Service{
		Ledger: in.ledger, Settings: in.settings.Load, Origin: in.control.Origin,
		IsOperator: func(a chat.Author) bool { return in.settings.Load().IsOperator(a, in.discord.Directory()) },
	}
	in.gateway.RegisterActions(s.Actions()...)
	s.Serve(in.commands)
}
