package app

import "postern/internal/feature/teamwork"

func (in *instance) addTeamwork() { in.tools = append(in.tools, teamwork.Tools(in.gateway)...) }
