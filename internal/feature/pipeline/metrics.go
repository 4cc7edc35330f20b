package pipeline

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"postern/internal/feature/pipeline/db"
	"postern/internal/store"
)

type metrics struct {
	results, deliveries *prometheus.CounterVec
}

func newMetrics(r prometheus.Registerer, t store.Tables[*db.Queries]) metrics {
	with := promauto.With(r)
	for _, state := range []State{queued, running} {
		with.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "postern_runs", Help: "Runs that are queued or running.", ConstLabels: prometheus.Labels{"state": string(state)},
		}, func() float64 {
			ctx := context.Background()
			// A failing database has a metric of its own.
			open, _ := store.Read(ctx, t, func(q *db.Queries) ([]db.QueueRow, error) { return q.Queue(ctx) })
			return float64(len(slices.DeleteFunc(open, func(r db.QueueRow) bool { return r.State != state })))
		})
	}
	return metrics{
		results: with.NewCounterVec(prometheus.CounterOpts{
			Name: "postern_runs_total", Help: "Runs that have ended, by result.",
		}, []string{"profile", "result"}),
		deliveries: with.NewCounterVec(prometheus.CounterOpts{
			Name: "postern_github_deliveries_total", Help: "Webhook deliveries, by the status that answered them.",
		}, []string{"code"}),
	}
}
