// Package digest tells operators what waits for them, who did what, and what it cost:
// on request, and once a day at the targets of the alerts. No model writes it.
package digest

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"postern/gateway"
	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/feature/digest/db"
	"postern/internal/ledger"
	"postern/internal/record"
	"postern/internal/rpc"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/supervisor"
	"postern/profiles"
)

const (
	// anyone is the reader whose mark every digest moves.
	anyone = ""
	// firstPeriod is how far back the very first digest looks.
	firstPeriod = 24 * time.Hour
)

// Ask is the method that the command line calls.
const Ask rpc.Method[Request, Report] = "digest"

// A Request asks for a digest. Without Since, it covers the time since the last digest and counts as the last.
type Request struct {
	Since string `json:"since"`
}

// A Service makes and sends the digests. Any goroutine may use it.
type Service struct {
	Settings             func() *profiles.Set
	Store                *store.Store
	Control              *control.Service
	Ledger               *ledger.Ledger
	Alerts               Alerts
	Jobs, Runs, Councils control.History
	Tasks                *supervisor.Tasks

	reloaded broadcast.Signal
	marking  sync.Mutex // Held from reading a mark until it has moved.
}

func (s *Service) tables() store.Tables[*db.Queries] { return store.NewTables(s.Store, db.New) }

// Serve answers the command line on server, for operators only.
func (s *Service) Serve(server rpc.Server) { Ask.Serve(server, s.answer) }

// Actions returns /digest.
func (s *Service) Actions() []gateway.Action {
	return []gateway.Action{{
		Command: chat.Command{Name: "digest", Description: "Show what waits for you, who did what, and what it cost", Options: []chat.Option{
			{Name: "since", Description: "Such as 12h, 7d, yesterday or a date. By default, since the last digest"},
		}},
		Operators: true,
		Run: func(ctx context.Context, a chat.Action) (chat.Answer, error) {
			r, err := s.answer(ctx, Request{Since: a.Options["since"]})
			return chat.Answer{Text: r.render(discord)}, err
		},
	}}
}

func (s *Service) answer(ctx context.Context, request Request) (Report, error) {
	if request.Since == "" {
		return s.sinceLast(ctx)
	}
	now := s.now()
	since, err := control.ParseSince(request.Since, now)
	if err != nil {
		return Report{}, err
	}
	return s.report(ctx, since, now)
}

func (s *Service) sinceLast(ctx context.Context) (Report, error) {
	s.marking.Lock()
	defer s.marking.Unlock()
	last, err := s.mark(ctx, anyone)
	if err != nil {
		return Report{}, err
	}
	now := s.now()
	if last.Covered.Time().After(now) { // The clock was wrong.
		last.Covered = 0
	}
	r, err := s.report(ctx, cmp.Or(last.Covered.Time(), now.Add(-firstPeriod)), now)
	if err != nil {
		return r, err
	}
	return r, s.putMarks(ctx, db.DigestMark{Reader: anyone, Covered: column.MillisOf(now)})
}

// now returns the time in the digest's zone, as exactly as marks keep it.
func (s *Service) now() time.Time {
	return time.Now().Truncate(time.Millisecond).In(cmp.Or(s.schedule().zone, time.Local))
}

// mark returns the zero mark for a reader that has none.
func (s *Service) mark(ctx context.Context, reader string) (db.DigestMark, error) {
	return record.OrZero(store.Read(ctx, s.tables(), func(q *db.Queries) (db.DigestMark, error) { return q.Mark(ctx, reader) }))
}

func (s *Service) putMarks(ctx context.Context, marks ...db.DigestMark) error {
	return s.tables().Write(ctx, func(q *db.Queries) error {
		for _, m := range marks {
			if err := q.PutMark(ctx, m.Reader, m.Covered, m.Handled, m.Day); err != nil {
				return fmt.Errorf("note how far the digest has reported: %w", err)
			}
		}
		return nil
	})
}
