package app

import "postern/internal/feature/monitor"

func (in *instance) addMonitor() {
	monitor.Register(in.registry, in.control, in.parts.Loaded)
	monitor.Mount(in.mux, in.gateway, in.registry)
}
