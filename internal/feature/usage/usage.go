// Package usage reports what the agents have spent: `postern usage` and /usage.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/ledger"
	"postern/internal/rpc"
	"postern/profiles"
)

// maxChains is how many chains a report lists. It sums the others.
const maxChains = 50

// Ask is the method that the command line calls.
const Ask rpc.Method[Request, Report] = "usage"

var dimensions = []ledger.Dimension{ledger.ByProfile, ledger.ByModel, ledger.ByChain, ledger.ByDay, ledger.ByRoute, ledger.ByKind}

// A Request has the options as they were typed. The zero Request is for today, by profile.
type Request struct {
	Since string `json:"since"`
	By    string `json:"by"`
}

func (r Request) dimension() (ledger.Dimension, error) {
	by := ledger.Dimension(strings.TrimSuffix(strings.ToLower(cmp.Or(strings.TrimSpace(r.By), "profile")), "s"))
	if by == "agent" {
		by = ledger.ByProfile
	}
	if !slices.Contains(dimensions, by) {
		return "", fmt.Errorf("by is %.40q; use profile, model, chain, day, route or kind", r.By)
	}
	return by, nil
}

// A Service makes the reports. Any goroutine may use it.
type Service struct {
	Ledger     *ledger.Ledger
	Settings   func() *profiles.Set
	Origin     func(ctx context.Context, chain string) (control.Origin, error)
	IsOperator func(chat.Author) bool
}

// Serve answers the command line on server, for agents too.
func (s *Service) Serve(server rpc.Server) { Ask.ServeAnyone(server, s.report) }

// Actions returns /usage.
func (s *Service) Actions() []gateway.Action {
	return []gateway.Action{{
		Command: chat.Command{Name: "usage", Description: "Show what the agents have spent", Options: []chat.Option{
			{Name: "since", Description: "Such as 24h, 7d, yesterday, all or a date. By default today, in UTC", Completes: true},
			{Name: "by", Description: "profile, model, chain, day, route or kind. By default profile", Completes: true},
		}},
		Run: s.usageCommand, Complete: complete,
	}}
}

func (s *Service) usageCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	r, err := s.report(ctx, Request{Since: a.Options["since"], By: a.Options["by"]})
	if err != nil {
		return chat.Answer{}, err
	}
	for i, g := range r.Groups {
		if !s.IsOperator(a.By) && g.Channel != a.Channel.ID { // The asker may not be able to see that channel.
			r.Groups[i].Origin = control.Origin{}
		}
	}
	return chat.Answer{Text: r.message()}, nil
}

func complete(_ context.Context, a chat.Action) (choices []chat.Choice) {
	words := []string{"today", "yesterday", "24h", "7d", "30d", "all"}
	if a.Completing == "by" {
		words = texts(dimensions)
	}
	for _, word := range words {
		if strings.HasPrefix(word, strings.ToLower(a.Options[a.Completing])) {
			choices = append(choices, chat.Choice{Label: word, Value: word})
		}
	}
	return choices
}

func (s *Service) report(ctx context.Context, request Request) (r Report, err error) {
	r.Until = time.Now().UTC()
	if r.By, err = request.dimension(); err != nil {
		return r, err
	}
	if r.Since, err = control.ParseSince(cmp.Or(request.Since, "today"), r.Until); err != nil {
		return r, err
	}
	// A running turn's row takes a later time with each call, and must not slip out of the period.
	groups, err := s.Ledger.Groups(ctx, r.By, r.Since, r.Until.Add(time.Minute))
	if err != nil {
		return r, err
	}
	r.Total = sumOf(ledger.Merge(groups))
	r.TotalUSD, r.TotalMicroUSD = r.Total.Total().Cost.Dollars(), int64(r.Total.Total().Cost)
	if r.By == ledger.ByDay {
		slices.SortFunc(groups, func(a, b ledger.Group) int { return cmp.Compare(b.Name, a.Name) })
	} else if r.By == ledger.ByChain && len(groups) > maxChains {
		r.Rest, groups = &Rest{len(groups) - maxChains, sumOf(ledger.Merge(groups[maxChains:]))}, groups[:maxChains]
	}
	if r.Groups, err = s.describe(ctx, r.By, groups); err != nil {
		return r, err
	}
	limits, err := s.Ledger.DailyLimits(ctx)
	r.Limits = limitsOf(limits)
	return r, err
}

// describe gives each group a label for people, and each chain its origin.
func (s *Service) describe(ctx context.Context, by ledger.Dimension, groups []ledger.Group) (_ []Group, err error) {
	set, described := s.Settings(), make([]Group, len(groups))
	for i, from := range groups {
		g := Group{Name: set.Redactor().Line(from.Name), Sum: sumOf(from)}
		switch g.Label = g.Name; {
		case g.Name == "" && by == ledger.ByChain:
			g.Label = "(in no chain)"
		case g.Name == "":
			g.Label = "(not named)"
		case by == ledger.ByProfile, by == ledger.ByRoute:
			g.Label = control.NameOf(set, g.Name)
		case by == ledger.ByChain:
			g.Label = strings.Join(mapped(g.Profiles, func(id string) string { return control.NameOf(set, id) }), ", ")
			if g.Origin, err = s.Origin(ctx, from.Name); err != nil {
				return nil, err
			}
		}
		described[i] = g
	}
	return described, nil
}

func mapped[T, U any](list []T, fn func(T) U) []U {
	out := make([]U, len(list))
	for i, v := range list {
		out[i] = fn(v)
	}
	return out
}

func texts[T ~string](list []T) []string { return mapped(list, func(v T) string { return string(v) }) }
