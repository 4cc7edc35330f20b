// Package doctor tries all that a home depends on, and gives a remedy for each
// failure. It posts nothing, and opens no Discord session.
package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode"

	"postern/internal/chat"
	"postern/internal/secret"
	"postern/internal/setting"
	"postern/profiles"
)

// The topics that this package checks by itself.
const (
	topicFiles   = "Files"
	topicGateway = "Gateway"
	topicDiscord = "Discord"
	topicWalls   = "Hand-offs"
)

// A Patient is a home, and what else is known of it.
type Patient struct {
	Home     string
	Version  string
	Settings *profiles.Set
	Gateway  Gateway
	Trials   []Trial
	// Destinations are tried only if the gateway, which tries them itself, is not connected.
	Destinations []Destination
}

// A Destination is a channel, by id or name, that a job or an alert posts in.
type Destination struct{ Of, Channel string }

// A Trial tries one thing that a profile depends on, such as its agent or its mail server.
type Trial struct {
	Topic   string
	Subject string // Whose it is, unless Try's words say so.
	// Try says what worked, or returns an error that ends in the remedy.
	Try func(context.Context) (string, error)
}

// A Caution is an error of a Trial that makes a warning, and no failure.
type Caution string

func (c Caution) Error() string { return string(c) }

// Examine runs every check, those that wait for the network side by side.
func Examine(ctx context.Context, p Patient) Report {
	var (
		wg      sync.WaitGroup
		reach   Findings
		rooms   []chat.Channel
		results = make(Findings, len(p.Trials))
	)
	wg.Go(func() { reach, rooms = p.checkDiscord(ctx) })
	for i, t := range p.Trials {
		wg.Go(func() { results[i] = t.run(ctx) })
	}
	wg.Wait()

	wakes := whoWakesWhom(p.Settings, rooms)
	all := slices.Concat(p.checkFiles().about(topicFiles), p.checkGateway(results).about(topicGateway),
		reach.about(topicDiscord), results, wakes.walls().about(topicWalls))
	secrets := p.Settings.Secrets()
	for i := range all {
		all[i].Text = printable(secret.Redact(all[i].Text, secrets))
	}
	return Report{Healthy: all.count(Failure) == 0, Findings: all, Wakes: wakes}
}

func (t Trial) run(ctx context.Context) Finding {
	text, err := t.Try(ctx)
	level := OK
	if err != nil {
		text, level = err.Error(), Failure
	}
	if _, mild := errors.AsType[Caution](err); mild {
		level = Warning
	}
	return Finding{Topic: t.Topic, Level: level, Text: strings.TrimPrefix(t.Subject+": "+text, ": "), cause: text}
}

func (f Findings) about(topic string) Findings {
	for i := range f {
		f[i].Topic = topic
	}
	return f
}

// printable keeps what a server or a program said on one line, and from driving the terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }), " ")
}

// items returns the entries of a list in a profile's settings, as they were understood.
func items(p *profiles.Profile, key string) []string {
	return setting.Items(p.Settings.Show(p.Settings.Lookup(key), true))
}
