// Package monitor reports on the gateway to Prometheus, to health probes and to systemd.
package monitor

import (
	"fmt"
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"postern/internal/control"
)

// Mount serves /metrics, /healthz and /readyz.
func Mount(mux *http.ServeMux, registry *prometheus.Registry, s *control.Service) {
	register(registry, s)
	// A compressor would take more memory than the page has bytes.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.Core.Ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
}

// register adds the metrics of the process and of its status.
func register(registry prometheus.Registerer, s *control.Service) {
	gauge := func(name, help string, labels prometheus.Labels, value func() bool) {
		promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels},
			func() float64 { return zeroOrOne(value()) })
	}
	gauge("postern_build_info", "Always 1; the labels give the version.",
		prometheus.Labels{"version": s.Version, "goversion": runtime.Version()}, func() bool { return true })
	gauge("postern_discord_connected", "Whether the connection to Discord is up.", nil, s.Discord.Connected)
	gauge("postern_ready", "Whether /readyz answers 200.", nil, func() bool { return s.Core.Ready() == nil })
	gauge("postern_config_reload_success", "Whether the root's and every profile's settings, and every job, loaded.", nil,
		func() bool { return len(s.Settings().Problems) == 0 && s.Parts.Loaded() })

	up := prometheus.NewDesc("postern_profile_up", "Whether a profile is loaded and its own agent works, whatever its fallback does.", []string{"profile"}, nil)
	registry.MustRegister(
		prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
			for _, p := range s.Profiles() {
				metrics <- prometheus.MustNewConstMetric(up, prometheus.GaugeValue, zeroOrOne(p.Up), p.ID)
			}
		}),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
}

func zeroOrOne(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
