package gateway

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"
	"unicode"

	"postern/internal/chat"
	"postern/internal/record"
)

// A proxy such as PluralKit posts a person's message again through a webhook, without
// the tags that chose a name for it, and deletes the original. The two are one request.
const (
	repostLife  = 10 * time.Second // How long after its original a repost may come.
	maxTagWords = 3                // How many words of the original a repost may lack.
	// maxOriginals bounds the messages that a bot's post is compared with, and the deleted ones that are remembered.
	maxOriginals = 32
)

// A fingerprint is a hash of each word of a text, so that what a deleted message said is not kept.
type fingerprint []uint64

var fingerprintSeed = maphash.MakeSeed()

func fingerprintOf(text string) (f fingerprint) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
		f = append(f, maphash.String(fingerprintSeed, word))
	}
	return f
}

// repeats reports whether f is the original, but for a few words at its ends.
func (f fingerprint) repeats(original fingerprint) bool {
	lacking := len(original) - len(f)
	if len(f) == 0 || lacking > maxTagWords {
		return false
	}
	for start := range lacking + 1 {
		if slices.Equal(f, original[start:start+len(f)]) {
			return true
		}
	}
	return false
}

// readRepost finds out whether an outside bot's post repeats a person's request that an
// agent has in hand or has answered. If so, the post joins that request's chain.
func (rt *router) readRepost(ctx context.Context, r *routing) error {
	original, err := rt.originalOf(ctx, r)
	if original.ID == 0 {
		return err
	}
	turns, err := rt.store.TurnsOf(ctx, original.ID)
	if err != nil {
		return err
	}
	var withdrawn []string // The deletion came first and stopped these, so the repost asks them afresh.
	stands := false
	for _, t := range turns {
		if t.State == record.Merged {
			if t, err = record.OrZero(rt.store.Turn(ctx, t.MergedInto)); err != nil {
				return err
			}
		}
		if t.Detail == whyDeleted {
			withdrawn = append(withdrawn, t.Profile)
		} else if p := r.Get(t.Profile); p != nil && r.Allows(p, r.message.Author, r.dir) {
			stands = true
		}
	}
	if !stands {
		return nil
	}
	for _, p := range r.Profiles {
		if r.Allows(p, r.message.Author, r.dir) && !slices.Contains(withdrawn, p.ID) {
			r.repeatedFor = append(r.repeatedFor, p.ID)
		}
	}
	if len(withdrawn) > 0 {
		return nil // The original's chain has ended.
	}
	return rt.join(ctx, r, original.Chain)
}

// originalOf returns the request that a bot's post repeats, or the zero Message.
func (rt *router) originalOf(ctx context.Context, r *routing) (none record.Message, _ error) {
	store, ok := rt.store.(searchingStore)
	if !ok {
		return none, nil
	}
	m := &r.message
	recent, err := store.LatestByPeople(ctx, m.Channel.ID, 0, chat.IDAt(m.ID.Time().Add(-repostLife)), m.ID, maxOriginals)
	for _, candidate := range recent {
		if candidate.Chain == "" {
			continue // It woke nobody.
		}
		said, deleted := rt.deleted.Peek(candidate.ID)
		if !deleted {
			said = fingerprintOf(candidate.Text)
		}
		if fingerprintOf(m.Text).repeats(said) {
			return candidate, nil
		}
	}
	return none, err
}

// markRepost keeps a repost from waking the profiles for which its original has been decided.
// It counts as addressing them, so that an edit of it wakes them no more than one of the original would.
func (r *routing) markRepost() {
	for i, d := range r.message.Decisions {
		if slices.Contains(r.repeatedFor, d.Profile) && d.Reason != chat.ChannelNotAllowed {
			r.message.Decisions[i] = chat.Decision{Profile: d.Profile, Reason: chat.Repost, Addressed: true}
		}
	}
}

func isRepost(m record.Message) bool {
	return slices.ContainsFunc(m.Decisions, func(d chat.Decision) bool { return d.Reason == chat.Repost })
}

// repostOf returns the repost that stands in for a person's request, or zero.
func (rt *router) repostOf(ctx context.Context, request record.Message) (chat.ID, error) {
	messages, err := rt.store.Transcript(ctx, request.Chain, maxOriginals)
	for _, m := range messages {
		if m.Author.Kind != chat.Bot {
			continue
		}
		if stored, err := record.OrZero(rt.store.Message(ctx, m.ID)); err != nil || isRepost(stored) {
			return stored.ID, err
		}
	}
	return 0, err
}

// moveToRepost has the turns that have yet to read a deleted request read its repost. Those that have begun go on.
func (c *change) moveToRepost(request, repost chat.ID) {
	for _, t := range c.core.queue.where(func(t record.Turn) bool { return t.Message == request && t.Attempts == 0 }) {
		moved := t
		moved.ID, moved.Message = newID(), repost
		if t.OpensThread && t.Channel.ID == request {
			moved.Channel.ID = repost
		}
		c.putTurn(moved, t.State, "")
		t.MergedInto, t.Channel = moved.ID, moved.Channel
		c.putTurn(t, record.Merged, "")
	}
}
