//go:build bench

// Package bench measures the real binary beside the set-up that it replaces,
// one discord.js process for each agent. docs/performance.md has the method.
package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"postern/test/internal/rig"
)

const (
	// The subjects take turns, so that a noisy moment falls on both.
	latencyRounds = 10
	latencyRound  = 100
	// A burst's time is the median of this many bursts.
	bursts = 3
)

// BenchmarkPostern prints one table. It measures for itself, so run it once: `make bench`.
func BenchmarkPostern(b *testing.B) {
	useBinary(b)
	var r results
	b.Run("10 profiles", r.measureTen)
	b.Run("100 profiles", r.measureHundred)
	b.Run("HALT", r.measureHalt)
	if !b.Failed() {
		fmt.Print("\n", r, "\n")
	}
}

func useBinary(b *testing.B) {
	var err error
	if rig.Binary, err = filepath.Abs("../../bin/postern"); err != nil {
		b.Fatal(err)
	}
	if _, err := os.Stat(rig.Binary); err != nil {
		b.Skip("there is no binary to measure; run `make bench`")
	}
}

// figures are what is measured of a subject. Zero is "not measured".
type figures struct {
	latencies           []time.Duration
	burst               time.Duration
	cpuSeconds          float64 // The seconds of processor time that a burst takes, replies included.
	memory, memoryAfter float64 // In MiB, before and after the bursts.
	anonymousMemory     float64 // The part of memory that no file backs.
}

type results struct {
	postern, baseline, hundred figures
	bareSocket, fullStore      time.Duration // A burst to a bare socket, and into ten times the stored messages.
	request, tree              []time.Duration
}

func (r *results) measureTen(b *testing.B) {
	postern := startPostern(b, 10)
	subjects := map[*subject]*figures{postern: &r.postern}
	if baseline := startBaseline(b, 10); baseline != nil {
		subjects[baseline] = &r.baseline
	}
	for s := range subjects {
		s.latencies(latencyRound) // Connections open, and JavaScript gets compiled.
	}
	for range latencyRounds {
		for s, f := range subjects {
			f.latencies = append(f.latencies, s.latencies(latencyRound)...)
		}
	}
	for s, f := range subjects {
		s.measureLoad(f)
	}
	for postern.posted < 10*2*burstSize { // The middle burst above found twice burstSize stored.
		postern.burst()
	}
	r.fullStore = median(bursts, postern.burst)
	r.bareSocket = median(bursts, func() time.Duration { return bareSocketBurst(b) })
}

func (r *results) measureHundred(b *testing.B) {
	s := startPostern(b, 100)
	r.hundred.latencies = s.latencies(3 * latencyRound)
	s.measureLoad(&r.hundred)
}

func (s *subject) measureLoad(f *figures) {
	f.memory, f.anonymousMemory = s.memory("Pss"), s.memory("Pss_Anon")
	s.burst()
	before := s.cpuTime()
	f.burst = median(bursts, s.burst)
	f.cpuSeconds = (s.cpuTime() - before) / bursts
	f.memoryAfter = s.memory("Pss")
}

func median(n int, measure func() time.Duration) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = measure()
	}
	return percentile(times, 50)
}

func percentile(times []time.Duration, p int) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[(len(times)*p+99)/100-1]
}
