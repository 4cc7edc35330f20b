package route

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"postern/profiles"
)

type metrics struct {
	fallbacks *prometheus.CounterVec
}

func newMetrics(r prometheus.Registerer) metrics {
	return metrics{
		fallbacks: promauto.With(r).NewCounterVec(prometheus.CounterOpts{
			Name: "postern_fallbacks_total", Help: "Turns handed to another profile's route.",
		}, []string{"profile", "route"}),
	}
}

// start makes a profile's series begin at zero, so that an alert sees their first increase.
func (m metrics) start(p *profiles.Profile) {
	if p.Fallback != "" {
		m.fallbacks.WithLabelValues(p.ID, p.Fallback)
	}
}
