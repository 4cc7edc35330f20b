package store

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

// searchStep is how many chains one search looks at, so that no search holds up a turn or a HALT.
const searchStep = 200

// A ChainSearch asks for the chains that began from Since until just before Before. Its other fields are optional.
type ChainSearch struct {
	Since, Before chat.ID
	Profile       string
	Channel       chat.ID // Its threads count too.
	Text          string  // Part of any message of the chain, in any case.
}

// A ChainSummary describes a chain by its turns.
type ChainSummary struct {
	ID       string
	Origin   chat.ID
	State    record.ChainState
	Turns    int
	Profiles []string
	States   []record.TurnState // Each is listed once.
	// WorkerReplies are the turns of workers that have replied, perhaps to say that their work failed.
	WorkerReplies []string
}

// SearchChains returns the matches among the newest chains of a search, newest first.
// Unless next is zero, there may be more: search again with next as Before.
func (s *Store) SearchChains(ctx context.Context, search ChainSearch) (found []ChainSummary, next chat.ID, _ error) {
	rows, err := read(s, func(q *db.Queries) ([]db.ChainSummariesRow, error) {
		return q.ChainSummaries(ctx, search.Since, search.Before, searchStep)
	})
	if len(rows) == searchStep {
		next = rows[searchStep-1].Origin
	}
	var saying []string
	if err == nil && search.Text != "" {
		saying, err = read(s, func(q *db.Queries) ([]string, error) {
			return q.ChainsSaying(ctx, max(search.Since, next), search.Before, containing(search.Text))
		})
	}
	for _, row := range rows {
		c := ChainSummary{ID: row.ID, Origin: row.Origin, State: row.State, Turns: int(row.Turns), Profiles: strings.Split(row.Profiles, ",")}
		if search.Text != "" && !slices.Contains(saying, c.ID) || search.Profile != "" && !slices.Contains(c.Profiles, search.Profile) ||
			search.Channel != 0 && !slices.Contains(strings.Split(row.Channels, ","), search.Channel.String()) {
			continue
		}
		for state := range strings.SplitSeq(row.States, ",") {
			c.States = append(c.States, record.TurnState(state))
		}
		c.WorkerReplies = strings.FieldsFunc(row.WorkerReplies, func(r rune) bool { return r == ',' })
		found = append(found, c)
	}
	return found, next, err
}

// containing returns a GLOB pattern for any text that holds part, in any case. LIKE knows the case of ASCII only.
func containing(part string) string {
	var b strings.Builder
	for _, r := range part {
		forms := string(r)
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			forms += string(other)
		}
		if forms != string(r) || strings.ContainsRune("*?[", r) {
			forms = "[" + forms + "]"
		}
		b.WriteString(forms)
	}
	return "*" + b.String() + "*"
}

// ChainTurns returns up to limit of a chain's turns, oldest first, after skipping some.
func (s *Store) ChainTurns(ctx context.Context, chain string, skip, limit int) ([]record.Turn, error) {
	return readAll(s, decodeTurn, func(q *db.Queries) ([]db.Turn, error) { return q.ChainTurns(ctx, chain, int64(limit), int64(skip)) })
}

// FailedTurns returns up to limit turns that have ended since a time in a state that is Failure, newest first.
func (s *Store) FailedTurns(ctx context.Context, since time.Time, limit int) ([]record.Turn, error) {
	return readAll(s, decodeTurn, func(q *db.Queries) ([]db.Turn, error) {
		return q.FailedTurns(ctx, column.MillisOf(since), int64(limit))
	})
}
