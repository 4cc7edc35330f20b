package jobs

import "time"

// clockWarningTime is how long `postern status` says that the clock has gone back.
const clockWarningTime = 24 * time.Hour

// A position is how far a job has come in its timetable.
type position struct {
	job, timetable string
	since          time.Time // When the job was given the timetable.
	handled        time.Time // No slot up to this time runs again.
	version        int       // The last version that loaded.
}

// A clock is what a Scheduler has seen of the wall clock.
type clock struct {
	read func() time.Time
	last time.Time // The latest reading.
	// setAt is the first reading since the start, or since the clock last went back.
	setAt time.Time
	// wasAhead means that a job's position has been found in the future since setAt.
	wasAhead bool
}

// now reads the wall clock, to the millisecond as it is stored. The caller holds s.mu.
func (s *Scheduler) now() time.Time {
	now := time.UnixMilli(s.clock.read().UnixMilli())
	if s.clock.last.IsZero() || now.Before(s.clock.last) {
		s.clock.setAt, s.nextCheck = now, time.Time{}
	}
	s.clock.last = now
	return now
}

// position returns where a job stands. If it last ran in the future, the job goes
// on from when the clock was set. That is stored only with its next run, so a
// clock that was merely behind for a while makes no slot run twice.
func (s *Scheduler) position(name string, j *job) position {
	p := s.positions[name]
	if p.handled.Sub(s.clock.last) > tolerance(j.schedule) {
		p.handled, s.clock.wasAhead = s.clock.setAt, true
		if p.since.After(p.handled) {
			p.since = p.handled
		}
	}
	return p
}

// tolerance is how long a job waits for a clock that has gone back to catch up.
// As in cron(8), a job with fixed times waits for hours rather than run them twice.
func tolerance(s schedule) time.Duration {
	switch s := s.(type) {
	case interval:
		return min(time.Duration(s), time.Minute)
	case calendar:
		if s.everyHour() {
			return time.Minute
		}
	}
	return 3 * time.Hour
}

// next returns a job's next slot, or zero. An agent's job waits until agentGap has passed.
func (s *Scheduler) next(name string, f *file) time.Time {
	if f.job == nil {
		return time.Time{}
	}
	return s.nextFrom(s.position(name, f.job), f.job)
}

// nextFrom is next for a position that need not be stored yet.
func (s *Scheduler) nextFrom(p position, j *job) time.Time {
	slot := j.schedule.next(p.since, p.handled)
	if slot.IsZero() || !j.owner.isAgent() {
		return slot
	}
	if p.handled.After(p.since) { // It has run. Whole seconds keep the ticks' delays from adding up.
		slot = later(slot, p.handled.Truncate(time.Second).Add(agentGap))
	}
	return later(slot, s.notBefore(j.owner.NotBefore))
}
