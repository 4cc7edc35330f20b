// Package doctor tries all that a home depends on, and gives a remedy for each
// failure. It posts nothing, and opens no Discord session.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"unicode"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/panics"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/setting"
	"postern/profiles"
)

// The topics that this package checks by itself.
const (
	topicFiles    = "Files"
	topicGateway  = "Gateway"
	topicDiscord  = "Discord"
	topicAgents   = "Agents"
	topicConfine  = "Confinement"
	topicHandOffs = "Hand-offs"
)

// An Input is the home to examine, and the means to do so.
type Input struct {
	control.Checklist // With its Settings, Query and IsExample.

	Home     string
	Database string // The path of its file.
	Version  string
	Node     string // Describes a node's home, which has no gateway and no Discord. Empty for a gateway's.
	Routes   *route.Table
	Charges  *Charges // The ledger of Routes.
	Prompts  bool     // Send each agent a prompt, which may cost tokens.
	// Features each add their own checks.
	Features []func(context.Context, *control.Checklist) error
}

// An examination is an Input with what the gateway and the features have said.
type examination struct {
	Input
	gateway Gateway
	askErr  error // Why the gateway could not be asked.
}

// Examine runs every check, those that wait for the network side by side.
func Examine(ctx context.Context, in Input) Report {
	e := &examination{Input: in}
	e.Agents = map[string]control.CheckFunc{}
	if e.askErr = in.Query(ctx, func(c rpc.Caller) error { return e.askGateway(ctx, c) }); e.askErr != nil {
		// Spare each feature the wait for the same failure.
		e.Query = func(context.Context, func(rpc.Caller) error) error { return e.askErr }
	}
	for _, addChecks := range in.Features {
		e.askErr = cmp.Or(e.askErr, addChecks(ctx, &e.Checklist))
	}

	var (
		wg        sync.WaitGroup
		inDiscord Findings
		channels  []chat.Channel
		checks    = slices.Concat(e.agentChecks(), e.voiceChecks(), e.Checks)
		results   = make(Findings, len(checks))
	)
	if in.Node == "" {
		wg.Go(func() { inDiscord, channels = e.checkDiscord(ctx) })
	}
	for i, check := range checks {
		wg.Go(func() { results[i] = run(ctx, check) })
	}
	wg.Wait()

	results = append(results, e.checkContexts(ctx)...) // Ollama knows a model's context only once a prompt has loaded it.
	results = append(results, e.reportCharges(ctx).about(topicAgents)...)
	results = append(results, e.checkTools().about(topicAgents)...)
	results = append(results, e.checkFollowUps().about(topicAgents)...)
	results = append(results, e.checkConfinement().about(topicConfine)...)
	wakes := Wakes{}
	if in.Node == "" { // The gateway's profiles decide who wakes a node's agents.
		wakes = whoWakesWhom(in.Settings, channels)
	}
	files := append(e.checkFiles(), e.checkDatabase(ctx)...)
	all := slices.Concat(files.about(topicFiles), e.checkGateway(results).about(topicGateway),
		inDiscord.about(topicDiscord), results, wakes.checkHandOffs().about(topicHandOffs))
	for i := range all {
		all[i].Text = printable(in.Settings.Redactor().Redact(all[i].Text))
	}
	return Report{Healthy: all.count(Failure) == 0, Findings: all, Wakes: wakes}
}

func run(ctx context.Context, check control.Check) Finding {
	var text string
	level := OK
	err := panics.NewReporter(slog.Default(), nil).Catch("doctor", func() (err error) {
		text, err = check.Run(ctx)
		return err
	})
	if err != nil {
		text, level = err.Error(), Failure
	}
	if _, ok := errors.AsType[control.Warning](err); ok {
		level = Warning
	}
	return Finding{Topic: check.Topic, Level: level, Text: strings.TrimPrefix(check.Subject+": "+text, ": "), cause: text}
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
