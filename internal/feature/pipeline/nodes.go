package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"postern/internal/markdown"
	"postern/internal/node/link"
	"postern/internal/setting"
	"postern/internal/work"
	"postern/profiles"
)

const maxWorkers = 100

var keyNodes = setting.Declare(setting.Keys, setting.Kind[[]machine]{Parse: parseMachines}, setting.Spec{
	Name: "PIPELINE_NODES", Policy: true,
	Help: "The nodes that share the queue, each with its number of workers",
})

var errNoNodes = errors.New("only a gateway with POSTERN_NODES_LISTEN or POSTERN_NATS_URL reaches a node; set one and restart Postern")

// A machine is a node, or the gateway's own machine, with its number of workers.
type machine struct {
	node    string // Empty for the gateway's.
	workers int
}

func parseMachines(text string) (machines []machine, _ error) {
	for _, item := range setting.Items(strings.ToLower(text)) {
		node, count, counted := strings.Cut(item, ":")
		if !counted {
			count = "1"
		}
		workers, err := strconv.Atoi(count)
		_, notANumber := strconv.Atoi(node) // A number on its own is a count that has lost its colon.
		switch {
		case err != nil, workers < 1, workers > maxWorkers, link.CheckName(node) != nil, !counted && notANumber == nil:
			return nil, fmt.Errorf("list nodes with 1 to %d workers each, such as gpu:4,laptop:1", maxWorkers)
		case slices.ContainsFunc(machines, func(m machine) bool { return m.node == node }):
			return nil, fmt.Errorf("list %s only once", node)
		}
		machines = append(machines, machine{node, workers})
	}
	return machines, nil
}

// hasCommand reports whether a profile does runs on this machine. Otherwise only its nodes do.
func hasCommand(p *profiles.Profile) bool { return keyCommand.Get(p.Settings) != nil }

// machinesOf returns where a profile's runs may start now, best first.
func (p *Pipeline) machinesOf(profile *profiles.Profile) (machines []machine) {
	for _, m := range keyNodes.Get(profile.Settings) {
		if present, _ := p.presence(m.node); present {
			machines = append(machines, m)
		}
	}
	if hasCommand(profile) {
		machines = append(machines, machine{workers: keyMaxWorkers.Get(profile.Settings)})
	}
	return machines
}

func (p *Pipeline) presence(node string) (present, away bool) {
	if p.Nodes == nil {
		return false, true
	}
	return p.Nodes.Hub.Presence(node)
}

// wakeForNodes has the queue look again, since a node may have come back.
func (p *Pipeline) wakeForNodes(ctx context.Context) error {
	if !slices.ContainsFunc(pipelines(p.Settings()), func(profile *profiles.Profile) bool { return keyNodes.Get(profile.Settings) != nil }) {
		return nil
	}
	return p.wakeNext(ctx)
}

// nodeWarnings returns why some of a profile's nodes get no runs, unless they are only away.
func (p *Pipeline) nodeWarnings(profile *profiles.Profile) (warnings []string) {
	for _, m := range keyNodes.Get(profile.Settings) {
		if p.Nodes == nil {
			break // The settings do not load without nodes, or this gateway only serves one command.
		}
		if err := p.Nodes.Hub.Refusal(m.node); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s's PIPELINE_NODES has a node that gets no runs: %s", profile.Name, p.cause(err)))
		}
	}
	return warnings
}

// awaitedNodes returns the nodes that are away and hold a run up.
func (p *Pipeline) awaitedNodes(profile *profiles.Profile, r Run) (nodes []string) {
	if r.Node != "" {
		nodes = []string{r.Node}
	} else if r.State == queued && !hasCommand(profile) {
		for _, m := range keyNodes.Get(profile.Settings) {
			nodes = append(nodes, m.node)
		}
	}
	if !r.Open() || slices.ContainsFunc(nodes, func(node string) bool { _, away := p.presence(node); return !away }) {
		return nil
	}
	return nodes
}

// showAbsence keeps one message in the thread that says whether the run waits for a node.
func (w *threadWriter) showAbsence(ctx context.Context) error {
	profile := cmp.Or(w.Settings().Get(w.run.Profile), w.request.Profile)
	if keyNodes.Get(profile.Settings) == nil && w.run.Node == "" && w.absence == "" {
		return nil
	}
	r, err := w.tables.run(ctx, w.run.Number)
	if err != nil {
		return err
	}
	text := ""
	if nodes := w.awaitedNodes(profile, r); nodes != nil {
		text = fmt.Sprintf("💤 Run %d waits for a node that is away: %s. Wake that machine, or start `postern node` there.", r.Number, markdown.Escape(strings.Join(nodes, ", ")))
	}
	if text == w.absence {
		return nil
	}
	w.absence = text
	return w.host.Post(ctx, work.PostRequest{Key: "absence", Text: cmp.Or(text, "-# It waited for a node that was away.")})
}
