package console

import (
	"cmp"
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/markdown"
	"postern/profiles"
)

// excerptLength is how much of any text the page is given.
const excerptLength = 240

// A view is all that the page shows. It holds no "now", so it stays the same while nothing happens.
type view struct {
	Status   control.Status `json:"status"`
	Needs    needs          `json:"needs"`
	Channels []place        `json:"channels,omitempty"` // The channels that can be halted.
	Chains   []chain        `json:"chains,omitempty"`
	Messages []message      `json:"messages,omitempty"`
	Runs     list           `json:"runs"`
	Jobs     list           `json:"jobs"`
	Failures []string       `json:"failures,omitempty"` // What could not be read.
	HomeFlag string         `json:"home_flag,omitempty"`
}

type place struct {
	ID    chat.ID `json:"id"`
	Guild chat.ID `json:"guild,omitempty"`
	Label string  `json:"label"`
}

// An actor is whoever woke or was woken. Names can be alike; keys cannot.
type actor struct {
	Key  string    `json:"key"`
	Name string    `json:"name"`
	Kind chat.Kind `json:"kind"`
}

// A reader makes one view, from the settings and names of one moment.
type reader struct {
	*control.Service
	set        *profiles.Set
	channels   []chat.Channel
	workOfTurn []Finder
}

func (c *Console) newReader() reader {
	return reader{c.cfg.Control, c.cfg.Control.Settings(), c.cfg.Control.Discord.Channels(), c.cfg.WorkOfTurn}
}

// view returns whatever can be read: a page that cannot show chains must still offer HALT.
func (c *Console) view(ctx context.Context) (v view) {
	r := c.newReader()
	noteFailure := func(what string, err error) {
		if err != nil {
			v.Failures = append(v.Failures, "Cannot show "+what+": "+r.excerpt(err.Error()))
		}
	}
	var err error
	v.Status, v.HomeFlag = r.Status(ctx), c.cfg.HomeFlag
	v.Chains, err = r.chains(ctx)
	noteFailure("the chains", err)
	v.Messages, err = r.messages(ctx)
	noteFailure("the decisions", err)
	v.Runs, err = r.list(ctx, c.cfg.Runs)
	noteFailure("the runs", err)
	v.Jobs, err = r.list(ctx, c.cfg.Jobs)
	noteFailure("the jobs", err)
	v.Needs, err = r.needs(ctx, c.cfg)
	noteFailure("all that needs you", err)
	for _, channel := range r.channels {
		if channel.Parent == 0 && !channel.Direct() {
			v.Channels = append(v.Channels, placeOf(channel))
		}
	}
	return v
}

func (r reader) excerpt(text string) string {
	return markdown.Clip(r.set.Redactor().Redact(text), excerptLength)
}

func placeOf(c chat.Channel) place { return place{c.ID, c.Guild, c.Label()} }

// place describes a channel as Discord last reported it, or else as it was stored.
func (r reader) place(stored chat.Channel) place {
	if i := slices.IndexFunc(r.channels, func(c chat.Channel) bool { return c.ID == stored.ID }); i >= 0 {
		return placeOf(r.channels[i])
	}
	return placeOf(stored)
}

func (r reader) actor(a chat.Author) actor {
	if a.Kind == chat.Profile {
		return r.profile(a.Profile)
	}
	return actor{string(a.Kind) + ":" + a.ID.String(), cmp.Or(a.Name, string(a.Kind)), a.Kind}
}

func (r reader) profile(id string) actor {
	a := actor{"profile:" + id, id, chat.Profile}
	if p := r.set.Get(id); p != nil {
		a.Name = p.Name
	}
	return a
}
