package route

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"postern/adapters"
	"postern/breaker"
)

// A config is the settings that a route is made from.
type config struct {
	adapter  string
	timeout  time.Duration
	metered  bool
	withheld []string
	own      any // The result of the driver's Config.
}

func (c config) equal(other config) bool { return reflect.DeepEqual(c, other) }

// A route is one profile's agent and its health. New settings make a new route.
type route struct {
	name   string // Its profile's ID.
	config config
	agent  adapters.Agent

	inUse         sync.WaitGroup // Counts its turns and its health checks.
	stopChecks    func()         // Guarded by the table's lock.
	checkDue      chan struct{}  // Asks for a check ahead of time.
	warnUnlimited sync.Once      // Warns of an agent that its limits or the meter do not reach.
	usesMeter     atomic.Bool    // The meter has seen a call of its agent.

	watchdogs sync.Map // Has the *watchdog of each attempt in flight as a key.

	circuit  *breaker.Circuit
	mu       sync.Mutex
	checkErr error // Of the last check, unless a turn has succeeded since.
	turnErr  error // Of the last turn, until a check passes while the circuit is closed.
}

// health returns why the route is down, or nil.
func (r *route) health() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.checkErr, r.turnErr)
}

// beginTurn returns the function that records a turn's result, and the reason to skip
// the route if it is down. A turn that skips the route need not call done.
func (r *route) beginTurn() (done func(error), down error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checkErr != nil {
		return r.recordUncounted, r.checkErr
	}
	tellCircuit, ok := r.circuit.Allow()
	if !ok {
		return r.recordUncounted, r.turnErr
	}
	return func(err error) { r.record(err, tellCircuit) }, nil
}

// recordUncounted records the result of a turn that the circuit did not admit.
func (r *route) recordUncounted(err error) { r.record(err, func(error) {}) }

// record stores a result and, under the same lock, passes it to tellCircuit, so
// that an open circuit always has a cause. A success clears all earlier failures.
func (r *route) record(err error, tellCircuit func(error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tellCircuit(err)
	if errors.Is(err, context.Canceled) {
		return
	}
	if r.turnErr = err; err != nil {
		return
	}
	r.checkErr = nil
	if r.circuit.Tripped() {
		r.circuit.Reset()
	}
}

// recordProbe records a probe's result. One failure is enough to open the circuit, or
// the turn that follows would wait for the same time-out again.
func (r *route) recordProbe(err error) {
	r.record(err, r.circuit.Decide)
}

// recordCheck records a health check's result, and reports whether it differs from the last.
func (r *route) recordCheck(err error) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed = (err == nil) != (r.checkErr == nil)
	if r.checkErr = err; err != nil {
		return changed
	}
	if changed { // The fault that the check saw explains the failed turns, and is now gone.
		r.circuit.Reset()
	}
	// A logged-out CLI passes every check, so a check alone clears no run of failures.
	if !r.circuit.Tripped() {
		r.turnErr = nil
	}
	return changed
}

// trippedBy returns the failure that keeps the circuit open, or nil.
func (r *route) trippedBy() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.circuit.Tripped() {
		return nil
	}
	return r.turnErr
}

func (r *route) checkSoon() {
	select {
	case r.checkDue <- struct{}{}:
	default: // A check is due already.
	}
}
