package delivery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
)

// allTurns is the limit that leaves none of a chain's turns out.
const allTurns = -1

// principals are those for whom an agent works: its chain's starter, and then each person who has answered
// a question in the chain and is no operator. The agent may do in a channel only what all of them may.
type principals []chat.Author

func (s *Service) principalsOf(ctx context.Context, by chat.Actor) (principals, error) {
	turns, err := s.LatestTurns(ctx, by.Chain, allTurns)
	if err != nil {
		return nil, fmt.Errorf("cannot look up for whom you work (%w); try again later", err)
	}
	all := principals{by.Starter}
	for _, t := range turns {
		known := slices.ContainsFunc(all, func(a chat.Author) bool { return a.ID == t.By.ID })
		if t.ByPerson() && !known && !s.isOperator(t.By) {
			all = append(all, t.By)
		}
	}
	return all, nil
}

func (s *Service) isOperator(a chat.Author) bool {
	return s.Settings().IsOperator(a, s.Discord.Directory())
}

// join returns their names, with a conjunction between them.
func (p principals) join(conjunction string) string {
	names := make([]string, len(p))
	for i, a := range p {
		names[i] = a.Name
	}
	return strings.Join(names, " "+conjunction+" ")
}
