package gateway

import (
	"fmt"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/profiles"
)

// A view is the settings and Discord's directory at one moment.
type view struct {
	*profiles.Set
	dir *chat.Directory
}

func (v view) isOperator(a chat.Author) bool { return v.IsOperator(a, v.dir) }

func (v view) operators() []chat.ID {
	if len(v.Gateway.Operators) > 0 {
		return v.Gateway.Operators
	}
	return v.dir.Owners
}

// mayControl reports whether a person may stop things in a channel: an
// operator, or anyone whom a profile allows there.
func (v view) mayControl(a chat.Author, in chat.Channel) bool {
	return a.Kind == chat.Person && (v.isOperator(a) || slices.ContainsFunc(v.Profiles, func(p *profiles.Profile) bool {
		return v.AllowsChannel(p, in) && v.Allows(p, a, v.dir)
	}))
}

// profile returns a profile. Of one that has been removed, only ID and Name are set.
func (v view) profile(id string) *profiles.Profile {
	if p := v.Get(id); p != nil {
		return p
	}
	return &profiles.Profile{ID: id, Name: id}
}

// visibleProfile returns a profile that can be woken and can post, or says why there is none.
func (v view) visibleProfile(id string) (*profiles.Profile, error) {
	if p := v.Get(id); p != nil && !p.Hidden {
		return p, nil
	}
	return nil, fmt.Errorf("the profile %s is off, hidden or gone; `postern status` lists the profiles", id)
}

// bold returns a profile's name in Markdown.
func (v view) bold(profile string) string {
	return "**" + markdown.Escape(v.profile(profile).Name) + "**"
}

// cause returns an error as one short line without secrets.
func (v view) cause(err error) string { return v.Redactor().Line(err.Error()) }

// readAs finds whom a profile's text addresses and mentions.
func (v view) readAs(p *profiles.Profile, text string) profiles.Reading {
	return v.Read(chat.Message{Author: authorOf(p), Text: text}, "", v.dir)
}

func authorOf(p *profiles.Profile) chat.Author {
	return chat.Author{Kind: chat.Profile, Profile: p.ID, Name: p.Name}
}

// decideAll gives every profile the same reason.
func (v view) decideAll(reason chat.Reason) []chat.Decision {
	decisions := make([]chat.Decision, len(v.Profiles))
	for i, p := range v.Profiles {
		decisions[i] = chat.Decision{Profile: p.ID, Reason: reason}
	}
	return decisions
}

// tooOld reports whether a message is older than POSTERN_CATCH_UP.
func (v view) tooOld(message chat.ID) bool { return time.Since(message.Time()) > v.Gateway.CatchUp }
