package council

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/work"
	"postern/profiles"
)

// maxOffers is how many buttons a message can have.
const maxOffers = 25

const noPipeline = "It is not handed off, since no pipeline has a repository; see PIPELINE_REPOS."

// A Target is a repository that a pipeline builds in.
type Target struct {
	Profile string `json:"profile"` // The pipeline's ID.
	Repo    string `json:"repo"`    // As owner/name.
}

// saveOffers stores where a synthesis may be built, and reports whether that is
// one repository which the question names.
func (s *Service) saveOffers(ctx context.Context, council *profiles.Profile, d *Deliberation) (sure bool, _ error) {
	if !d.Reviewed() || keyHandOff.Get(council.Settings) == handOffOff {
		return false, nil
	}
	all := s.Targets(s.Settings())
	named := targetsNamedIn(d.Question, all)
	if len(named) == 0 {
		named = targetsNamedIn(d.fullQuestion(), all)
	}
	if d.Offers = named; len(named) == 0 {
		d.Offers = all
	}
	return len(named) == 1, s.save(ctx, d)
}

var pathLike = regexp.MustCompile(`[\w./-]+`)

// targetsNamedIn returns the targets that a text names in full or, if there are none, by name alone.
func targetsNamedIn(text string, targets []Target) []Target {
	full, alone := map[string]bool{}, map[string]bool{}
	for _, word := range pathLike.FindAllString(strings.ToLower(text), -1) {
		parts := strings.Split(strings.TrimSuffix(strings.TrimRight(word, "./"), ".git"), "/")
		for i := range len(parts) - 1 {
			full[parts[i]+"/"+parts[i+1]] = true
		}
		if len(parts) == 1 {
			alone[parts[0]] = true
		}
	}
	var byFull, byName []Target
	for _, t := range targets {
		repo := strings.ToLower(t.Repo)
		if _, name, _ := strings.Cut(repo, "/"); full[repo] {
			byFull = append(byFull, t)
		} else if alone[name] {
			byName = append(byName, t)
		}
	}
	if len(byFull) > 0 {
		return byFull
	}
	return byName
}

// offer hands a synthesis off, or returns the buttons that do. The text says which.
func (s *Service) offer(ctx context.Context, council *profiles.Profile, d *Deliberation) (text string, buttons []chat.Button, _ error) {
	sure, err := s.saveOffers(ctx, council, d)
	auto := keyHandOff.Get(council.Settings) == handOffAuto
	switch {
	case err != nil:
		return "", nil, err
	case auto && sure:
		trigger := d.trigger(d.Offers[0])
		trigger.Turn = d.turn()
		if err = s.Core.Submit(ctx, trigger); err == nil {
			return handedOff(d.Offers[0]), nil, nil
		}
		text = "⚠️ It could not be handed off: " + markdown.Escape(s.Settings().Redactor().Line(err.Error()))
	case auto && d.Reviewed() && len(d.Offers) == 0:
		text = "⚠️ " + noPipeline
	case !sure && len(d.Offers) > 0:
		text = "Which repository is this about?"
	}
	for i, t := range d.Offers[:min(len(d.Offers), maxOffers)] {
		buttons = append(buttons, chat.Button{Label: "Plan and build in " + t.Repo, Name: buttonBuild, Arg: fmt.Sprint(d.ID, " ", i)})
	}
	if len(d.Offers) > maxOffers {
		text += fmt.Sprintf(" For one without a button, run `postern deliberate --build %s --repo owner/name`.", d.ID)
	}
	return text, buttons, nil
}

func handedOff(t Target) string {
	return "Handed to the pipeline, to plan and build in " + t.Repo + "."
}

// trigger returns the request for a run, without its author. All of a
// deliberation's requests have one key, so that it is built once.
func (d *Deliberation) trigger(t Target) work.Trigger {
	return work.Trigger{
		Key: "council/" + d.ID + "/build", Profile: t.Profile, Channel: d.Channel, Quiet: d.Channel.ID == 0,
		Text: "run " + t.Repo + " " + d.Synthesis(), Payload: work.RunRequest{Repo: t.Repo, Task: d.Synthesis(), Title: d.Title, LinkIn: d.Thread}.Payload(),
	}
}

// build queues the run in the name of by, or else of an agent, unless it was queued before. The summary says which.
func (s *Service) build(ctx context.Context, d *Deliberation, t Target, by chat.Author, agent chat.Actor) (summary string, queued bool, _ error) {
	switch council := s.Settings().Get(d.Council); {
	case !d.Reviewed():
		return "", false, errors.New("it is not handed off. " + d.Verdict())
	case council == nil || keyHandOff.Get(council.Settings) == handOffOff:
		return "", false, fmt.Errorf("the council %s hands nothing off; see %s", d.Council, keyHandOff.Name)
	case !slices.Contains(s.Targets(s.Settings()), t):
		return "", false, errNoTarget(t.Repo)
	}
	trigger := d.trigger(t)
	if trigger.By = by; agent.IsAgent() {
		trigger.By, trigger.Actor, trigger.Channel, trigger.Quiet = chat.Author{}, agent, agent.Channel, agent.Channel.ID == 0
	}
	if earlier, err := s.Core.Outcome(ctx, work.TurnID(trigger.Key)); err != nil || earlier.State != "" {
		return "This synthesis has been handed off already.", false, err
	}
	err := s.Core.Submit(ctx, trigger)
	return handedOff(t), err == nil, err
}

func errNoTarget(repo string) error {
	return fmt.Errorf("no pipeline builds in %q; see PIPELINE_REPOS", repo)
}
