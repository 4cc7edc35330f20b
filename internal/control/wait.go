package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"postern/breaker"
	"postern/internal/record"
	"postern/internal/work"
)

// A Wait is something that waits for a person.
type Wait struct {
	Kind WaitKind     `json:"kind"`
	Rule breaker.Rule `json:"rule,omitempty"` // Of a held chain or a limit.
	Text string       `json:"text"`
	Link string       `json:"link,omitempty"`
	// Remedy is for the console. A digest leaves it out.
	Remedy Remedy `json:"-"`
}

// A WaitKind says what a Wait is about.
type WaitKind string

// The kinds of Wait.
const (
	HaltWait     WaitKind = "halt"
	ApprovalWait WaitKind = "approval"
	QuestionWait WaitKind = "question"
	LimitWait    WaitKind = "limit"
	ChainWait    WaitKind = "held_chain"
	NodeWait     WaitKind = "node"
	ProfileWait  WaitKind = "profile"
)

var breakerKeys = map[breaker.Rule]string{
	breaker.Budget: "LOOP_MAX_TURNS", breaker.Hourly: "LOOP_MAX_TURNS_PER_HOUR", breaker.Stale: "LOOP_STALE_TURNS", breaker.Referee: "LOOP_REFEREE",
}

// Waits returns all that waits for a person now, in the order of the kinds.
func (s *Service) Waits(ctx context.Context) ([]Wait, error) {
	waits := []Wait{}
	for _, list := range []func(context.Context) ([]Wait, error){s.haltWaits, s.approvalWaits, s.questionWaits, s.limitWaits, s.chainWaits, s.nodeWaits, s.profileWaits} {
		more, err := list(ctx)
		if err = unlessDamaged(err); err != nil {
			return nil, err
		}
		waits = append(waits, more...)
	}
	for i := range waits {
		waits[i].Text = s.Settings().Redactor().Line(waits[i].Text)
	}
	return waits, nil
}

func (s *Service) haltWaits(context.Context) (waits []Wait, _ error) {
	for _, h := range s.Core.Halts() {
		waits = append(waits, Wait{Kind: HaltWait, Text: fmt.Sprintf("Halted: %s, by %s", h.Label, h.By), Link: h.GivenIn.Link(0)})
	}
	return waits, nil
}

func (s *Service) approvalWaits(ctx context.Context) (waits []Wait, _ error) {
	approvals, err := s.Core.Approvals(ctx)
	for _, a := range approvals {
		t, remedy := a.Turn, Remedy{Detail: a.Text, Chain: a.Turn.Chain}
		for _, c := range a.Choices {
			remedy.Buttons = append(remedy.Buttons, Button{c.Label, c.Danger, Press{Name: ApproveButton, Arg: c.Arg}})
		}
		notice, _ := s.Store.Slot(ctx, a.Slot) // Without it, the link is to the channel.
		text := NameOf(s.Settings(), t.Profile) + " asks for permission in " + t.Channel.Label()
		waits = append(waits, Wait{Kind: ApprovalWait, Text: text, Link: t.Channel.Link(notice), Remedy: remedy})
	}
	return waits, err
}

func (s *Service) limitWaits(ctx context.Context) (waits []Wait, _ error) {
	limits, err := s.Ledger.DailyLimits(ctx)
	for _, l := range limits {
		if l.Reached() {
			remedy := Remedy{Buttons: []Button{{Label: "Allow " + l.Format(l.Max) + " more", Press: Press{Name: RenewButton, Arg: limitID(l)}}}}
			waits = append(waits, Wait{Kind: LimitWait, Rule: l.Rule, Text: fmt.Sprintf("At %s: %s", work.LimitKeys[l.Rule], l), Remedy: remedy})
		}
	}
	return waits, err
}

// chainWaits describes each held chain by its latest held turn, newest first.
func (s *Service) chainWaits(ctx context.Context) (waits []Wait, _ error) {
	turns, err := s.Store.OpenTurns(ctx)
	listed := make(map[string]bool)
	for _, t := range slices.Backward(turns) {
		if t.State != record.Held || listed[t.Chain] {
			continue
		}
		listed[t.Chain] = true
		key := cmp.Or(breakerKeys[t.HeldBy], work.LimitKeys[t.HeldBy], string(t.HeldBy))
		text := fmt.Sprintf("%s is held in %s by %s", NameOf(s.Settings(), t.Profile), placeOf(t.Channel), key)
		waits = append(waits, Wait{Kind: ChainWait, Rule: t.HeldBy, Text: text, Link: LinkTo(t), Remedy: Remedy{
			Chain: t.Chain, Since: t.Updated, Buttons: []Button{
				{Label: "Continue", Press: Press{Name: ContinueButton, Arg: t.ID}},
				{Label: "Stop", Danger: true, Press: Press{Name: StopButton, Arg: t.Chain}},
			},
		}})
	}
	return waits, err
}

func (s *Service) profileWaits(context.Context) (waits []Wait, _ error) {
	for _, p := range s.Profiles() {
		if problem, off := s.Settings().ProblemOf(p.ID); off && !p.Up {
			remedy := Remedy{Advice: "Correct the file on the server. Postern loads it again when it is saved."}
			waits = append(waits, Wait{Kind: ProfileWait, Text: fmt.Sprintf("%s is off: %v", p.Name, problem.Err), Remedy: remedy})
		} else if !p.Up && s.Ledger.Exhausted(p.ID) == nil { // A limit that is reached has a Wait of its own.
			remedy := Remedy{Profile: p.ID, Advice: "Postern uses it again by itself once it works. `postern doctor` tries it now, and says what to change."}
			waits = append(waits, Wait{Kind: ProfileWait, Text: p.Name + " is down: " + p.Down, Remedy: remedy})
		}
	}
	return waits, nil
}
