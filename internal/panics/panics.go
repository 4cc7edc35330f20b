// Package panics turns a panic into an error, so that a bug fails one piece of
// work and not the whole gateway.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// An Error is a panic that was recovered.
type Error struct {
	Value any
	Stack []byte
}

func (e *Error) Error() string {
	return fmt.Sprintf("Postern hit a bug (%v); please report it with the stack from the log", e.Value)
}

// Catch returns fn's error, or an *Error if fn panics.
func Catch(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Error{value, debug.Stack()}
		}
	}()
	return fn()
}

// A Reporter logs and counts panics. A nil Reporter logs to slog's default logger.
type Reporter struct {
	log   *slog.Logger
	total *prometheus.CounterVec
}

// NewReporter registers postern_panics_total. Every Reporter on one registry shares that counter.
func NewReporter(log *slog.Logger, metrics prometheus.Registerer) *Reporter {
	total := promauto.With(nil).NewCounterVec(prometheus.CounterOpts{
		Name: "postern_panics_total", Help: "Panics that failed one piece of work, by the part that was running.",
	}, []string{"part"})
	if metrics != nil {
		if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](metrics.Register(total)); ok {
			total = taken.ExistingCollector.(*prometheus.CounterVec)
		}
	}
	total.WithLabelValues("core") // A series that starts at zero lets an alert see its first increase.
	return &Reporter{log, total}
}

// Catch is like the function Catch, and reports the panic under the name of the
// part that was running. It also reports one that fn returns as an error.
func (r *Reporter) Catch(part string, fn func() error) error {
	err := Catch(fn)
	if p, ok := errors.AsType[*Error](err); ok && p.Stack != nil {
		log := slog.Default()
		if r != nil {
			log = r.log
			r.total.WithLabelValues(part).Inc()
		}
		log.Error("recovered from a bug; only the work in hand has failed", "part", part, "value", p.Value, "stack", string(p.Stack))
		p.Stack = nil // So that an outer Catch does not report it again.
	}
	return err
}
