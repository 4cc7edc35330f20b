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

// maxInline bounds the attached text that goes into one prompt. More is passed as files.
const maxInline = 256 << 10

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

// download fetches the attachments that are new to a turn: first those of its
// triggers, then the latest of the history. The prompt gives the rest by link,
// and there is a note for each trigger's attachment among those.
func (m *Material) download(ctx context.Context, from Chat) (notes []string) {
	var unseen []chat.Message
	for _, h := range slices.Backward(m.history) {
		if len(h.Attachments) > 0 && m.isNew(h) {
			unseen = append(unseen, h)
		}
	}
	room := allowance{files: adapters.MaxFiles, bytes: adapters.MaxFileBytes, inline: maxInline}
	for i, msg := range slices.Concat(m.triggers, unseen) {
		for _, a := range msg.Attachments {
			if _, done := m.downloads[a]; done {
				continue
			}
			d, err := room.spend(ctx, from, a)
			if err == nil {
				m.downloads[a] = d
			} else if i < len(m.triggers) {
				notes = append(notes, fmt.Sprintf("%s was passed on only as a link: %s", a.Name, err))
			}
		}
	}
	return notes
}

// An allowance is what a turn may still take in.
type allowance struct {
	files, inline int
	bytes         int64
}

func (room *allowance) spend(ctx context.Context, from Chat, a chat.Attachment) (download, error) {
	if room.files == 0 || a.Size > room.bytes {
		return download{}, fmt.Errorf("a turn takes %d files and %d MiB in all", adapters.MaxFiles, adapters.MaxFileBytes>>20)
	}
	room.files--
	data, err := from.Download(ctx, a, room.bytes)
	if err != nil {
		return download{}, err
	}
	room.bytes -= int64(len(data))
	if text, ok := asText(a, data); ok && len(text) <= room.inline {
		room.inline -= len(text)
		return download{text: text}, nil
	}
	return download{file: &adapters.File{Name: a.Name, Type: a.Type, Data: data}}, nil
}

func asText(a chat.Attachment, data []byte) (string, bool) {
	if len(data) > 2*maxInline || a.Type == "application/pdf" || strings.HasPrefix(a.Type, "image/") && !strings.Contains(a.Type, "svg") {
		return "", false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err == nil && utf8.Valid(text) && !bytes.Contains(text, []byte{0})
}
