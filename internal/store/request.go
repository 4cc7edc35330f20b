package store

import (
	"context"
	"slices"

	"postern/internal/record"
	"postern/internal/store/db"
)

func putRequest(ctx context.Context, q *db.Queries, r record.Request) error {
	if r.State == record.RequestClosed {
		return q.DeleteRequest(ctx, r.Asker, r.To)
	}
	return q.PutRequest(ctx, r.Asker, r.To, r.Chain, toJSON(r))
}

// decodeRequest closes a damaged request. An answer to it still returns, by its turn's Askers.
func decodeRequest(row db.Request) (r record.Request, _ error) {
	var d decoder
	d.json("request", row.Request, &r)
	d.check("request", oneOf(r.State, record.RequestOpen, record.RequestAnswered, record.RequestFailed))
	if r.Asker, r.To, r.Chain = row.Asker, row.Profile, row.Chain; d.err == nil {
		return r, nil
	}
	r.State = record.RequestClosed
	return r, &record.DamagedError{Row: "a request of turn " + r.Asker, Err: d.err, Repair: record.Change{Requests: []record.Request{r}}}
}

// Requests returns the requests that are not closed, oldest first.
func (s *Store) Requests(ctx context.Context) ([]record.Request, error) {
	requests, err := readAll(s, decodeRequest, func(q *db.Queries) ([]db.Request, error) { return q.Requests(ctx) })
	slices.SortStableFunc(requests, func(a, b record.Request) int { return a.Asked.Compare(b.Asked) })
	return requests, err
}
