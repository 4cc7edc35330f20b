package console

import (
	"context"
	"time"

	"postern/internal/control"
)

const (
	maxItems = 1000
	// listTimeout is how long a view waits for a feature that may be stuck on the disk.
	listTimeout = 2 * time.Second
)

// A Lister returns items in the order in which to show them.
type Lister func(context.Context) ([]control.Item, error)

// A Finder describes the item that a turn has made, or returns record.ErrNotFound.
type Finder func(ctx context.Context, turn string) (control.Item, error)

type list struct {
	Items []control.Item `json:"items,omitempty"`
	More  int            `json:"more,omitempty"` // How many were left out.
}

func (r reader) list(ctx context.Context, source Lister) (list, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	items, err := source(ctx)
	l := list{items[:min(len(items), maxItems)], max(len(items)-maxItems, 0)}
	for i := range l.Items {
		item := &l.Items[i]
		item.Text, item.Detail = r.excerpt(item.Text), r.excerpt(item.Detail)
	}
	return l, err
}
