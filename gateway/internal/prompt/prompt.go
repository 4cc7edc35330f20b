// Package prompt decides what an agent is told: its instructions, the messages
// that it is to answer, their context and their attachments.
package prompt

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// Store is the part of gateway.Store that prompts are made from.
type Store interface {
	Message(ctx context.Context, id chat.ID) (record.Message, error)
	Chain(ctx context.Context, id string) (record.Chain, error)
	Conversation(ctx context.Context, profile string, channel chat.ID) (record.Conversation, error)
	History(ctx context.Context, channel chat.ID, limit int) ([]chat.Message, error)
	Transcript(ctx context.Context, chain string, limit int) ([]chat.Message, error)
}

// Chat is the part of gateway.Chat that supplies what the store lacks.
type Chat interface {
	History(ctx context.Context, in chat.Channel, before chat.ID, limit int) ([]chat.Message, error)
	Download(ctx context.Context, a chat.Attachment, limit int64) ([]byte, error)
}

// A Builder makes prompts in two stages. Gather reads the store on the
// gateway's loop, so that a prompt shows one moment. Build waits for Discord,
// and so runs in the turn's own goroutine.
type Builder struct {
	store Store
	chat  Chat
	log   *slog.Logger

	mu         sync.Mutex
	backfilled *lru.Cache[chat.ID, []chat.Message] // By channel.
	starters   *lru.Cache[chat.ID, chat.Message]   // By thread. One that has no first message has the zero Message.
	texts      *lru.Cache[chat.Attachment, string] // One that is no text has "".
	deletions  int                                 // So that an answer of Discord's which a deletion overtakes is not cached.
}

// NewBuilder returns a Builder that any goroutine may use.
func NewBuilder(store Store, discord Chat, log *slog.Logger) *Builder {
	b := &Builder{store: store, chat: discord, log: log}
	// These fail only for a size below 1.
	b.backfilled, _ = lru.New[chat.ID, []chat.Message](backfillChannels)
	b.starters, _ = lru.New[chat.ID, chat.Message](cachedStarters)
	b.texts, _ = lru.New[chat.Attachment, string](cachedTexts)
	return b
}

// An Input is a turn that is starting, and the live state around it.
type Input struct {
	Settings  *profiles.Set
	Directory *chat.Directory
	Profile   *profiles.Profile
	Turn      record.Turn
	Chain     record.Chain
	Waiting   []chat.ID // Messages that will get a turn of their own.
	Draft     chat.ID   // The oldest reply in the channel that is still growing.
	// Seen is how far a running turn has been shown the channel, for a prompt that is to steer it.
	Seen chat.ID
	// Interrupted means that the profile's last turn was stopped for this one.
	Interrupted bool
}

// Material is what Gather found for one prompt.
type Material struct {
	Input
	place        chat.Place
	conversation record.Conversation
	fresh        bool           // The conversation is the chain's own, and not the channel's.
	triggers     []chat.Message // What the turn is to answer, in full.
	history      []chat.Message // The rest of its context that the profile may see, oldest first.
	distant      []chat.ID      // The roots in history that are not among the channel's recent messages.
	// backfillBefore is set if the store knows too little of the channel. It is
	// the oldest message that the store does know.
	backfillBefore chat.ID
	// starter is the message that a thread begins with, if the store has it.
	starter   record.Message
	downloads map[chat.Attachment]download
}

// A Prompt is a turn as its agent gets it.
type Prompt struct {
	Turn  adapters.Turn
	Notes []string // For people: attachments that could not be passed on.
	Seen  chat.ID  // How far the profile has seen the channel, once it has answered.
	// WindowStart is where the profile's next turn should begin its history, or 0.
	WindowStart chat.ID
}

// Gather reads what the store has for a turn.
func (b *Builder) Gather(ctx context.Context, in Input) (m *Material, err error) {
	m = &Material{Input: in, place: b.placeOf(in.Turn.Source()), downloads: make(map[chat.Attachment]download)}
	if m.conversation, err = b.store.Conversation(ctx, in.Profile.ID, in.Turn.Channel.ID); err != nil {
		return nil, err
	}
	m.conversation.Seen = max(m.conversation.Seen, in.Seen)
	if m.triggers, err = b.messages(ctx, in.Turn.Messages()); err != nil {
		return nil, err
	}
	for i, trigger := range m.triggers {
		if m.triggers[i].Attachments, err = Attachments(ctx, b.store, trigger); err != nil {
			return nil, err
		}
	}
	if err := b.gatherFresh(ctx, m); err != nil {
		return nil, err
	}
	if in.Turn.Channel.ID != 0 && !m.fresh {
		if err := b.gatherHistory(ctx, m); err != nil {
			return nil, err
		}
	}
	return m, b.dropHiddenQuotes(ctx, m)
}

func (b *Builder) gatherHistory(ctx context.Context, m *Material) error {
	triggers, reset := m.Turn.Messages(), m.conversation.Since
	history, oldest, err := b.history(ctx, m, m.Profile.HistoryLimit+len(triggers))
	if err != nil {
		return err
	}
	m.backfillBefore = oldest
	// A message that waits for a turn of its own would be answered twice.
	history = slices.DeleteFunc(history, func(h chat.Message) bool {
		return slices.Contains(triggers, h.ID) || slices.Contains(m.Waiting, h.ID)
	})
	history = history[max(len(history)-m.Profile.HistoryLimit, 0):]

	m.distant = slices.DeleteFunc(m.roots(), func(id chat.ID) bool {
		return slices.Contains(triggers, id) || slices.ContainsFunc(history, func(h chat.Message) bool { return h.ID == id })
	})
	earlier, err := b.messages(ctx, m.distant)
	if err == nil {
		earlier, err = b.onlyVisible(ctx, m, earlier)
	}
	m.history = slices.DeleteFunc(slices.Insert(history, 0, earlier...), func(h chat.Message) bool { return h.ID <= reset })
	if err == nil && m.lacksStarter() {
		m.starter, err = record.OrZero(b.store.Message(ctx, m.place.ID))
	}
	return err
}

// roots returns the messages that the chain and the thread are about. They
// belong in the prompt, however long ago they were said.
func (m *Material) roots() []chat.ID {
	if in := m.Turn.Channel; in.Parent != 0 && in.ID != m.Chain.Origin {
		return []chat.ID{m.Chain.Origin, in.ID}
	}
	return []chat.ID{m.Chain.Origin}
}

// messages looks up messages, and leaves out those that are not stored.
func (b *Builder) messages(ctx context.Context, ids []chat.ID) (found []chat.Message, _ error) {
	for _, id := range ids {
		switch m, err := b.store.Message(ctx, id); {
		case err == nil:
			found = append(found, m.Message)
		case !errors.Is(err, record.ErrNotFound):
			return nil, err
		}
	}
	return found, nil
}

// Build completes a turn's material from Discord, and puts it into words.
func (b *Builder) Build(ctx context.Context, m *Material) Prompt {
	if room := m.Profile.HistoryLimit - len(m.history); room > 0 && m.backfillBefore != 0 {
		older := b.backfill(ctx, m.Turn.Source(), m.backfillBefore)
		m.history = slices.Insert(m.history, 0, m.allowedBackfill(older, room)...)
	}
	b.addStarter(ctx, m)
	var windowStart chat.ID
	if m.cacheable() {
		windowStart = m.trimToWindow()
	}
	notes := b.download(ctx, m)
	messages := slices.Concat(m.triggers, m.history)
	slices.SortStableFunc(messages, func(a, b chat.Message) int { return cmp.Compare(a.ID, b.ID) })
	messages = slices.CompactFunc(messages, func(a, b chat.Message) bool { return a.ID == b.ID })
	return Prompt{Turn: m.compose(messages), Notes: notes, Seen: m.seen(messages), WindowStart: windowStart}
}

// isNew reports whether the profile has yet to be shown a message of the history.
func (m *Material) isNew(h chat.Message) bool {
	return !m.fresh && h.ID > m.conversation.Seen && h.Author.Profile != m.Profile.ID
}

// seen returns the newest of the messages, but stops short of a draft, so that
// the finished reply is new to the profile's next turn.
func (m *Material) seen(messages []chat.Message) chat.ID {
	newest := m.conversation.Seen
	for _, shown := range messages {
		if shown.Channel.ID != 0 && !m.fresh { // A trigger is in no channel, and is dated by this machine's clock.
			newest = max(newest, shown.ID)
		}
	}
	if m.Draft != 0 {
		return min(newest, m.Draft-1)
	}
	return newest
}
