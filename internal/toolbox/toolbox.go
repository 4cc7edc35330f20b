// Package toolbox is the one place through which every call of a tool passes, whichever
// way it came. It checks that the agent has the tool, that the arguments fit and
// that no HALT is in force, masks secrets, gives the call its key, and has it stored with its turn.
package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/panics"
	"postern/internal/secret"
	"postern/internal/tool"
	"postern/internal/work"
	"postern/profiles"
)

// Core is what a Box needs of the gateway.
type Core interface {
	// GuardTool returns a context that a HALT ends, and that has ended already if the actor may not act.
	GuardTool(ctx context.Context, a chat.Actor) (context.Context, context.CancelCauseFunc)
	// BeginCall stores that a turn is about to act, in case it runs again. end takes the result, if that is known.
	BeginCall(ctx context.Context, a chat.Actor, key, text string) (end func(tookEffect bool), _ error)
	// ReportMasked tells the operators of secrets that an actor wrote.
	ReportMasked(ctx context.Context, a chat.Actor, names []string) error
}

// Config is what a Box needs. Metrics and Panics may be nil.
type Config struct {
	Settings func() *profiles.Set
	// Identify returns whom an agent key stands for at this moment.
	Identify func(context.Context, secret.Value) (chat.Actor, error)
	Log      *slog.Logger
	Metrics  prometheus.Registerer
	Panics   *panics.Reporter
}

// A Box holds the tools of one gateway. Once it is filled, any goroutine may use it.
type Box struct {
	config  Config
	core    Core
	entries []entry
	keys    *callKeys
	calls   *prometheus.CounterVec
}

// New returns an empty Box.
func New(c Config) *Box {
	return &Box{config: c, keys: newCallKeys(), calls: promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "postern_tool_calls_total", Help: "Calls of Postern's tools by agents.",
	}, []string{"profile", "tool", "outcome"})}
}

// Fill gives the box its tools. A tool that Names lacks is a fault in the program, and panics.
func (b *Box) Fill(core Core, tools []tool.Tool) {
	b.core = core
	for _, t := range tools {
		if !slices.Contains(Names, t.Name) {
			panic("toolbox: " + t.Name + " is missing from Names")
		}
		b.entries = append(b.entries, newEntry(t))
	}
}

// entriesOf returns an actor's tools. A referee, a probe and a council's member only give their opinion, and have none.
func (b *Box) entriesOf(a chat.Actor) []entry {
	p := b.config.Settings().Get(a.Profile)
	if p == nil || a.Kind == chat.RefereeWork || a.Kind == chat.ProbeWork || a.Kind == chat.CouncilWork {
		return nil
	}
	names := KeyTools.Get(p.Settings)
	return slices.DeleteFunc(slices.Clone(b.entries), func(e entry) bool { return !slices.Contains(names, e.Name) })
}

// List describes an actor's tools.
func (b *Box) List(a chat.Actor) (list []adapters.Tool) {
	for _, e := range b.entriesOf(a) {
		list = append(list, e.Tool)
	}
	return list
}

// The outcomes in postern_tool_calls_total.
const (
	outcomeDone    = "done"
	outcomeInvalid = "invalid" // No such tool, or arguments that do not fit.
	outcomeRefused = "refused" // By admission or by the tool.
)

// Call runs a tool as an actor. The text, or else the error's, is for the model.
func (b *Box) Call(ctx context.Context, a chat.Actor, name string, arguments json.RawMessage) (text string, err error) {
	label, outcome := "unknown", outcomeInvalid // A model can make up any number of names.
	e, err := b.find(a, name)
	if err == nil {
		label = name
		arguments, err = e.check(arguments)
	}
	if err == nil {
		outcome = outcomeRefused
		text, err = b.run(ctx, a, e, arguments)
	}
	redactor := b.config.Settings().Redactor()
	if err != nil {
		b.calls.WithLabelValues(a.Profile, label, outcome).Inc()
		b.config.Log.Info("tool call refused", "profile", a.Profile, "turn", a.Turn, "tool", label, "cause", redactor.Line(err.Error()))
		return "", errors.New(redactor.Redact(err.Error()))
	}
	b.calls.WithLabelValues(a.Profile, label, outcomeDone).Inc()
	b.config.Log.Info("tool called", "profile", a.Profile, "turn", a.Turn, "tool", label)
	return redactor.Redact(text), nil
}

func (b *Box) find(a chat.Actor, name string) (entry, error) {
	var names []string
	for _, e := range b.entriesOf(a) {
		if e.Name == name {
			return e, nil
		}
		names = append(names, e.Name)
	}
	if len(names) == 0 {
		return entry{}, errors.New("you have none of Postern's tools here; answer in text instead")
	}
	return entry{}, fmt.Errorf("you have no tool named %.64q; use one of these, or answer in text: %s", name, strings.Join(names, ", "))
}

// run admits a call whose arguments fit, and runs it.
func (b *Box) run(ctx context.Context, a chat.Actor, e entry, arguments json.RawMessage) (text string, err error) {
	ctx, leave := b.core.GuardTool(work.WithActor(ctx, a), a)
	defer leave(nil)
	if ctx.Err() != nil {
		return "", fmt.Errorf("%w. Nothing was done. Call no more tools, and end your turn", context.Cause(ctx))
	}
	var masked []string
	if arguments = b.config.Settings().Redactor().Noting(&masked).JSON(arguments); len(masked) > 0 {
		if err := b.core.ReportMasked(ctx, a, masked); err != nil {
			return "", err
		}
	}
	key, giveBack := b.keys.take(a, e.Name, arguments)
	if text, err = b.runRecorded(ctx, tool.Call{Actor: a, Key: key}, e, arguments); err != nil {
		giveBack()
	}
	return text, err
}

// runRecorded runs a call. If the tool does more than read, the call and its result are stored with the turn.
func (b *Box) runRecorded(ctx context.Context, call tool.Call, e entry, arguments json.RawMessage) (text string, err error) {
	end := func(bool) {}
	if !e.ReadOnly {
		if end, err = b.core.BeginCall(ctx, call.Actor, call.Key, describe(e.Name, arguments)); err != nil {
			return "", fmt.Errorf("%w. Nothing was done", err)
		}
	}
	err = b.config.Panics.Catch("tool", func() (err error) {
		text, err = e.run(ctx, call, arguments)
		return err
	})
	if ctx.Err() == nil { // A call that was cut short may have acted all the same.
		end(err == nil)
	}
	return text, err
}
