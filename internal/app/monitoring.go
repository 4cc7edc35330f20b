package app

import (
	"fmt"
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// monitoring serves what POSTERN_LISTEN offers.
func (in *instance) monitoring() *http.ServeMux {
	mux := http.NewServeMux()
	// A compressor would take more memory than the page has bytes.
	mux.Handle("GET /metrics", promhttp.HandlerFor(in.registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := in.gateway.Ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	if in.hooks != nil {
		mux.Handle(hookRoute, in.hooks)
	}
	return mux
}

// registerMetrics adds to the core's metrics those of the parts around it.
func (in *instance) registerMetrics() {
	gauge := func(name, help string, labels prometheus.Labels, value func() bool) {
		promauto.With(in.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels},
			func() float64 { return zeroOrOne(value()) })
	}
	gauge("postern_build_info", "Always 1; the labels give the version.",
		prometheus.Labels{"version": in.Version, "goversion": runtime.Version()}, func() bool { return true })
	gauge("postern_discord_connected", "Whether the connection to Discord is up.", nil, in.discord.Connected)
	gauge("postern_ready", "Whether /readyz answers 200.", nil, func() bool { return in.gateway.Ready() == nil })
	gauge("postern_config_reload_success", "Whether the root's and every profile's settings, and every job, loaded.", nil,
		func() bool { return len(in.settings.Load().Problems) == 0 && in.jobs.Loaded() })

	up := prometheus.NewDesc("postern_profile_up", "Whether a profile is loaded and its agent works.", []string{"profile"}, nil)
	in.registry.MustRegister(
		prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
			for _, p := range in.control.Profiles() {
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
