package jobs

import (
	"context"
	"errors"
	"slices"

	"postern/internal/chat"
	"postern/internal/work"
)

// halted reports whether a halt keeps a profile's jobs out of a channel.
func (s *Scheduler) halted(ctx context.Context, profile string, in chat.Channel) bool {
	guarded, release := s.Core.GuardAs(ctx, chat.Actor{Profile: profile, Channel: in})
	defer release(nil)
	return errors.Is(context.Cause(guarded), work.ErrHalted)
}

// channelsOf returns the channels that a job delivers to or, if there are none, the home channel.
func (s *Scheduler) channelsOf(profile string, j *job) (channels []chat.Channel) {
	for _, to := range j.deliver {
		if c := s.Delivery.Locate(profile, to); c.ID != 0 {
			channels = append(channels, c)
		}
	}
	if home := s.Delivery.Locate(profile, work.HomeChannel); channels == nil && home.ID != 0 {
		return []chat.Channel{home}
	}
	return channels
}

// openTargets returns the targets that no halt covers.
func (s *Scheduler) openTargets(ctx context.Context, profile string, targets []work.Target) []work.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(to work.Target) bool { return s.halted(ctx, profile, s.Delivery.Locate(profile, to)) })
}

// targetsHalted reports whether a job has targets, and halts cover them all.
func (s *Scheduler) targetsHalted(ctx context.Context, profile string, j *job) bool {
	return !j.here && len(s.openTargets(ctx, profile, j.deliver)) == 0
}

// handOffChannel returns the channel in which the profile can hand off, if there is one that is not halted.
func (e *execution) handOffChannel(ctx context.Context) chat.Channel {
	if e.job.here {
		return e.job.owner.Channel
	}
	for _, c := range e.channelsOf(e.profile.ID, e.job) {
		if !e.halted(ctx, e.profile.ID, c) {
			return c
		}
	}
	return chat.Channel{}
}
