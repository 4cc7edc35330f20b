package prompt

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/record"
)

const (
	// maxInline bounds the attached text that goes into one prompt. More is passed as files.
	maxInline = 256 << 10
	// cachedTexts bounds the texts that are kept for later turns. The one used longest ago goes first.
	cachedTexts = 64
)

// A download is an attachment's content, as text or as a file.
type download struct {
	text string
	file *adapters.File
}

// Attachments returns a message's attachments. A person's reply also gets those
// of the message that it answers: "what is this?" is often asked of a picture.
func Attachments(ctx context.Context, store Store, m chat.Message) ([]chat.Attachment, error) {
	if m.ReplyTo == nil || m.Author.Kind != chat.Person {
		return m.Attachments, nil
	}
	quoted, err := record.OrZero(store.Message(ctx, m.ReplyTo.ID))
	return slices.Concat(m.Attachments, quoted.Attachments), err
}

// download fetches a turn's attachments: first those of its triggers, then the latest that
// are new to it, then the text of earlier ones. The prompt gives the rest by link,
// and there is a note for each trigger's attachment among those.
func (b *Builder) download(ctx context.Context, m *Material) (notes []string) {
	var unseen []chat.Message
	var earlier []chat.Attachment
	for _, h := range slices.Backward(m.history) {
		if m.isNew(h) {
			unseen = append(unseen, h)
		} else if h.Author.Profile != m.Profile.ID {
			earlier = append(earlier, h.Attachments...)
		}
	}
	room := allowance{files: adapters.MaxFiles, bytes: adapters.MaxFileBytes, inline: maxInline}
	for i, msg := range slices.Concat(m.triggers, unseen) {
		for _, a := range msg.Attachments {
			if _, done := m.downloads[a]; done {
				continue
			}
			d, err := b.fetch(ctx, &room, a)
			if err == nil {
				m.downloads[a] = d
			} else if i < len(m.triggers) {
				notes = append(notes, fmt.Sprintf("%s was passed on only as a link: %s", a.Name, err))
			}
		}
	}
	b.recallTexts(ctx, m, &room, earlier)
	return notes
}

// recallTexts adds the text of earlier attachments while there is room, since a model remembers
// nothing of its last turn. A turn does without one rather than wait long or fail.
func (b *Builder) recallTexts(ctx context.Context, m *Material, room *allowance, earlier []chat.Attachment) {
	if len(earlier) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, backfillTimeout)
	defer cancel()
	for _, a := range earlier {
		text, known := b.texts.Get(a)
		switch _, done := m.downloads[a]; {
		case done:
		case known && text != "" && len(text) <= room.inline:
			room.inline -= len(text)
			m.downloads[a] = download{text: text}
		case !known && mayBeText(a) && a.Size <= int64(room.inline) && room.files > 0:
			if d, err := b.fetch(ctx, room, a); err != nil {
				b.log.Warn("cannot fetch an earlier attachment; the turn has only its link", "turn", m.Turn.ID, "err", err)
			} else if d.file == nil {
				m.downloads[a] = d
			}
		}
	}
}

// An allowance is what a turn may still take in.
type allowance struct {
	files, inline int
	bytes         int64
}

// fetch downloads an attachment out of an allowance, and caches its text.
func (b *Builder) fetch(ctx context.Context, room *allowance, a chat.Attachment) (download, error) {
	if room.files == 0 || a.Size > room.bytes {
		return download{}, fmt.Errorf("a turn takes %d files and %d MiB in all", adapters.MaxFiles, adapters.MaxFileBytes>>20)
	}
	room.files--
	cache := b.unlessDeleted()
	data, err := b.chat.Download(ctx, a, room.bytes)
	if err != nil {
		return download{}, err
	}
	room.bytes -= int64(len(data))
	text, ok := asText(a, data)
	cache(func() { b.texts.Add(a, text) })
	if ok && len(text) <= room.inline {
		room.inline -= len(text)
		return download{text: text}, nil
	}
	return download{file: &adapters.File{Name: a.Name, Type: a.Type, Data: data}}, nil
}

// mayBeText judges by the media type, which Discord takes from the file's name.
func mayBeText(a chat.Attachment) bool {
	return a.Type != "application/pdf" && (!strings.HasPrefix(a.Type, "image/") || strings.Contains(a.Type, "svg"))
}

// asText returns a file that is UTF-8, or UTF-16 with a byte order mark, and short enough for a prompt.
func asText(a chat.Attachment, data []byte) (string, bool) {
	if len(data) > 2*maxInline || !mayBeText(a) {
		return "", false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || len(text) > maxInline || !utf8.Valid(text) || bytes.Contains(text, []byte{0}) {
		return "", false
	}
	return string(text), true
}
