package gateway

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

type metrics struct {
	messages, decisions, turns, trips, verdicts, posts *prometheus.CounterVec
	turnSeconds, dispatchSeconds                       prometheus.Histogram
}

func newMetrics(r prometheus.Registerer, gate *gate) *metrics {
	with := promauto.With(r)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		messages:  counter("postern_messages_total", "Messages handled, by kind of author.", "author"),
		decisions: counter("postern_decisions_total", "Decisions whether a message wakes a profile.", "profile", "reason"),
		turns:     counter("postern_turns_total", "Turns that have ended.", "profile", "outcome"),
		trips:     counter("postern_loop_trips_total", "Chains held by the breaker.", "rule"),
		verdicts:  counter("postern_referee_verdicts_total", "Calls of the loop referee.", "verdict"),
		posts:     counter("postern_posts_total", "Attempts to post to Discord or to send a mail.", "outcome"),
		turnSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "postern_turn_seconds", Help: "How long agents take to answer.", Buckets: prometheus.ExponentialBuckets(0.25, 3, 10),
		}),
		dispatchSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "postern_dispatch_seconds", Help: "Time from a message's arrival to the start of its turn.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 10),
		}),
	}
	// A series that starts at zero lets an alert see its first increase.
	for _, rule := range []breaker.Rule{breaker.Budget, breaker.Hourly, breaker.Stale, breaker.Referee, work.DailyTokens, work.DailyCost, work.TotalCost, work.ChainCost} {
		m.trips.WithLabelValues(string(rule))
	}
	m.posts.WithLabelValues("refused")
	for _, kind := range []record.ScopeKind{record.Everything, record.OneProfile, record.OneChannel} {
		with.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "postern_halted", Help: "Halts in force.", ConstLabels: prometheus.Labels{"scope": string(kind)},
		}, func() float64 {
			return float64(len(slices.DeleteFunc(slices.Clone(gate.inForce()), func(h record.Halt) bool { return h.Kind != kind })))
		})
	}
	return m
}

// count adds a stored change to the counters.
func (m *metrics) count(c record.Change) {
	for i := range c.Received {
		m.countMessage(&c.Received[i])
	}
	for i, message := range c.Messages {
		if message.Author.Kind == chat.Profile && !message.Edited {
			m.countMessage(&c.Messages[i])
		}
	}
	for _, t := range c.Turns {
		if !t.State.Open() {
			m.turns.WithLabelValues(t.Profile, string(t.State)).Inc()
		}
	}
}

func (m *metrics) countMessage(message *record.Message) {
	if message.Decisions != nil { // Otherwise it was delivered, and counted, before.
		m.messages.WithLabelValues(string(message.Author.Kind)).Inc()
	}
	m.countDecisions(message.Decisions)
}

func (m *metrics) countDecisions(decisions []chat.Decision) {
	for _, d := range decisions {
		m.decisions.WithLabelValues(d.Profile, string(d.Reason)).Inc()
	}
}

// dispatched notes the start of a turn whose message arrived in this process.
func (m *metrics) dispatched(arrived time.Time) {
	if !arrived.IsZero() {
		m.dispatchSeconds.Observe(time.Since(arrived).Seconds())
	}
}
