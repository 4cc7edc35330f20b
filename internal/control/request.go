package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/internal/record"
	"postern/internal/terminal"
)

// A Request is an agent's wait for another agent, or for a person. It leaves out
// what was asked, since anyone who may see the status sees it.
type Request struct {
	Profile  string    `json:"profile"` // The name of the agent that waits.
	For      string    `json:"for"`     // Whom it waits for, in words.
	Question bool      `json:"question"`
	Channel  string    `json:"channel"`
	Link     string    `json:"link"`
	Since    time.Time `json:"since"`
}

func (r Request) String() string {
	return fmt.Sprintf("%s waits for %s in %s", r.Profile, r.For, r.Channel)
}

// A Question is a Request to a person, as an operator sees it.
type Question struct {
	Request
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Options []string `json:"options,omitempty"`
	Chain   string   `json:"-"`
}

// Questions are those that are open, oldest first.
type Questions []Question

// An Answer is an operator's answer to the Question with an ID.
type Answer struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Questions returns the questions that wait for people.
func (s *Service) Questions(ctx context.Context) (Questions, error) {
	open, err := s.openRequests(ctx)
	questions := Questions{}
	for _, r := range open {
		if r.IsQuestion() {
			questions = append(questions, Question{Request: s.describeRequest(r), ID: r.Post, Text: r.Text, Options: r.Options, Chain: r.Chain})
		}
	}
	return questions, err
}

// Answer answers a question as an operator. by says from where, as in "the command line".
func (s *Service) Answer(ctx context.Context, by string, a Answer) (Result, error) {
	if err := s.Core.Answer(ctx, a.ID, by, a.Text); err != nil {
		return Result{}, err
	}
	return Result{Summary: "Passed on to the agent."}, nil
}

func (s *Service) openRequests(ctx context.Context) ([]record.Request, error) {
	requests, err := s.Store.Requests(ctx)
	return slices.DeleteFunc(requests, func(r record.Request) bool { return r.State != record.RequestOpen }), unlessDamaged(err)
}

func (s *Service) describeRequest(r record.Request) Request {
	var names []string
	if !r.IsQuestion() {
		names = append(names, NameOf(s.Settings(), r.To))
	}
	for _, person := range r.People {
		switch {
		case person.Name != "":
			names = append(names, person.Name)
		case s.Settings().IsOperator(person, s.Discord.Directory()):
			names = append(names, anOperator)
		default:
			names = append(names, "user "+person.ID.String())
		}
	}
	return Request{
		Profile: NameOf(s.Settings(), r.From), For: cmp.Or(strings.Join(slices.Compact(names), " or "), anOperator), Question: r.IsQuestion(),
		Channel: r.Channel.Label(), Link: r.Channel.Link(r.Message), Since: r.Asked,
	}
}

const anOperator = "an operator"

func (s *Service) questionWaits(ctx context.Context) (waits []Wait, _ error) {
	questions, err := s.Questions(ctx)
	for _, q := range questions {
		remedy := Remedy{Detail: q.Text, Chain: q.Chain, Since: q.Since, Question: q.ID}
		for _, option := range q.Options {
			remedy.Buttons = append(remedy.Buttons, Button{Label: option, Press: Press{AnswerButton, q.ID, option}})
		}
		waits = append(waits, Wait{Kind: QuestionWait, Text: fmt.Sprintf("%s has a question for %s in %s", q.Profile, q.For, q.Channel), Link: q.Link, Remedy: remedy})
	}
	return waits, err
}

func (qs Questions) String() string {
	if len(qs) == 0 {
		return "No question waits for an answer.\n"
	}
	var b strings.Builder
	for _, q := range qs {
		fmt.Fprintf(&b, "%s, since %s:\n  %s\n", q.Request, q.Since.Local().Format(time.DateTime), strings.ReplaceAll(q.Text, "\n", "\n  "))
		for _, option := range q.Options {
			fmt.Fprintf(&b, "  - %s\n", option)
		}
		fmt.Fprintf(&b, "  postern answer %s \"YOUR ANSWER\"\n\n", q.ID)
	}
	return terminal.Plain([]byte(strings.TrimSuffix(b.String(), "\n")))
}
