package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

// An Activity is what one profile did in a period. The turns of jobs, runs and councils are left to their Items.
type Activity struct {
	Profile  string `json:"profile"`
	Name     string `json:"name"`
	Answered Counts `json:"answered,omitempty"`  // By channel. A thread counts as its channel.
	HandOffs Counts `json:"hand_offs,omitempty"` // By the profile that its replies woke.
	Failures Counts `json:"failures,omitempty"`  // By cause.
	Silent   int    `json:"silent"`              // Turns in which it had nothing to say.
	Stopped  int    `json:"stopped"`             // Turns that a HALT or a stop ended.
	Posts    int    `json:"posts"`               // Messages and mails that it sent unasked.
	Link     string `json:"link,omitempty"`      // To its latest turn.
}

// Counts count turns by a name.
type Counts map[string]Count

// A Count is a number of turns, with a link to the latest.
type Count struct {
	Turns int    `json:"turns"`
	Link  string `json:"link,omitempty"`
}

func (c Counts) add(name string, t record.Turn) { c[name] = Count{c[name].Turns + 1, LinkTo(t)} }

// Names returns the names, the most frequent first.
func (c Counts) Names() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(c[b].Turns-c[a].Turns, cmp.Compare(a, b)) })
}

// Turns returns the sum of the counts.
func (c Counts) Turns() (n int) {
	for _, count := range c {
		n += count.Turns
	}
	return n
}

// Activities sums up the turns that ended in a period. The profile that answered most comes first.
func (s *Service) Activities(ctx context.Context, since, until time.Time) ([]Activity, error) {
	set, byProfile := s.Settings(), make(map[string]*Activity)
	of := func(id string) *Activity {
		if byProfile[id] == nil {
			byProfile[id] = &Activity{Profile: id, Name: NameOf(set, id), Answered: Counts{}, HandOffs: Counts{}, Failures: Counts{}}
		}
		return byProfile[id]
	}
	err := s.Store.EachEndedTurn(ctx, since, until, func(t record.Turn) error {
		if handedOff, err := s.isHandOff(ctx, t); err != nil {
			return err
		} else if handedOff {
			of(t.By.Profile).HandOffs.add(NameOf(set, t.Profile), t)
		}
		if t.Kind() != record.WorkerTurn && t.State != record.Merged && (t.By.Kind != chat.Job || t.Kind() == record.PostTurn) {
			t.Detail = set.Redactor().Line(t.Detail)
			of(t.Profile).add(t)
		}
		return nil
	})
	activities := []Activity{}
	for _, a := range byProfile {
		activities = append(activities, *a)
	}
	slices.SortFunc(activities, func(a, b Activity) int {
		return cmp.Or(b.Answered.Turns()-a.Answered.Turns(), cmp.Compare(a.Profile, b.Profile))
	})
	return activities, err
}

// isHandOff reports whether another profile's message woke a turn, other than by a plain answer to its request.
func (s *Service) isHandOff(ctx context.Context, t record.Turn) (bool, error) {
	// A post has no message, and nor has a council's call of a member.
	if t.Message == 0 || t.By.Kind != chat.Profile || t.By.Profile == t.Profile {
		return false, nil
	}
	m, err := record.OrZero(s.Store.Message(ctx, t.Message))
	return !slices.ContainsFunc(m.Decisions, func(d chat.Decision) bool { return d.Profile == t.Profile && d.Reason == chat.HandedBack }), err
}

func (a *Activity) add(t record.Turn) {
	a.Link = cmp.Or(LinkTo(t), a.Link)
	switch sent := t.State == record.Replied || t.State == record.Forwarded; {
	case sent && t.Kind() == record.PostTurn:
		a.Posts++
	case sent:
		a.Answered.add(placeOf(t.Channel), t)
	case t.State == record.Silent:
		a.Silent++
	case t.State == record.Halted, t.State == record.Stopped:
		a.Stopped++
	default:
		a.Failures.add(cmp.Or(t.Detail, string(t.State)), t)
	}
}

// placeOf names a channel, or the channel that a thread is in.
func placeOf(c chat.Channel) string {
	switch {
	case c.ID == 0:
		return "no channel"
	case c.Direct():
		return "direct messages"
	case c.Parent != 0:
		return c.ParentChannel().Label()
	}
	return c.Label()
}
