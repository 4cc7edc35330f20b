package app

import "postern/internal/feature/monitor"

func (in *instance) addMonitor() { monitor.Mount(in.mux, in.registry, in.control) }
