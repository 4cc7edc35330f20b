package ledger

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"postern/internal/cost"
)

type metrics struct {
	tokens, cached, cost, unknown *prometheus.CounterVec
}

func newMetrics(r prometheus.Registerer) metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(r).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return metrics{
		tokens:  counter("postern_tokens_total", "Tokens that a profile's route has used.", "profile", "kind"),
		cached:  counter("postern_cached_tokens_total", "Tokens of a route's input that were read from a provider's cache.", "profile"),
		cost:    counter("postern_cost_usd_total", "US dollars that a profile's route has spent, where the cost is known.", "profile"),
		unknown: counter("postern_unknown_costs_total", "Model calls and turns of a route whose cost is not known.", "profile"),
	}
}

// start makes a route's series begin at zero, so that an alert sees their first increase.
func (m metrics) start(route string) { m.add(route, cost.Total{}) }

func (m metrics) count(r row) { m.add(r.route, r.total()) }

func (m metrics) add(route string, t cost.Total) {
	m.tokens.WithLabelValues(route, "input").Add(float64(t.Fresh + t.Cached))
	m.tokens.WithLabelValues(route, "output").Add(float64(t.Output))
	m.cached.WithLabelValues(route).Add(float64(t.Cached))
	m.cost.WithLabelValues(route).Add(t.Cost.Dollars())
	m.unknown.WithLabelValues(route).Add(float64(t.Unknown))
}
