package store

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/record"
)

func (d *database) history(limit int) (texts []string) {
	for _, m := range value(d.History(d.t.Context(), general, limit)) {
		texts = append(texts, m.Text)
	}
	return texts
}

func TestAMessageComesBackWithAllThatItCarries(t *testing.T) {
	d, m := open(t), said(1, "'); DROP TABLE messages; -- 日本語 🙂")
	m.Author.Roles = []chat.ID{8}
	m.Extras = chat.Extras{
		ReplyTo: &chat.Quote{ID: 2, Text: "earlier"}, Mentions: []chat.Author{{Kind: chat.Bot, ID: 4}}, Forwarded: "sent on",
		Embedded: "a title", Attachments: []chat.Attachment{{Name: "a.txt", Size: 3, URL: "http://127.0.0.1/a.txt"}},
	}
	d.commit(received(m))
	wantEqual(t, "message", value(d.Message(t.Context(), 1)), m)
	wantEqual(t, "history", value(d.History(t.Context(), general, 1)), []chat.Message{m.Message})
	wantIs(t, errorOf(d.Message(t.Context(), 2)), record.ErrNotFound)
}

func TestARedeliveryChangesNothingButAnEditAndADeletionDo(t *testing.T) {
	d := open(t)
	d.commit(received(said(1, "one"), said(2, "two")))
	wantEqual(t, "history", d.history(5), []string{"one", "two"})
	d.commit(received(said(1, "again")))
	wantEqual(t, "after a redelivery", d.history(5), []string{"one", "two"})
	wantEqual(t, "cursor", value(d.Cursors(t.Context()))[general], 2)
	d.commit(record.Change{Messages: []record.Message{said(1, "edited")}})
	wantEqual(t, "after an edit", d.history(5), []string{"edited", "two"})
	d.commit(record.Change{Deleted: []chat.ID{2}})
	wantEqual(t, "after a deletion", d.history(5), []string{"edited"})
	wantEqual(t, "the deleted message", value(d.Message(t.Context(), 2)), said(2, ""))
}

func TestHistoryHoldsTheLatestThingsSaid(t *testing.T) {
	d := open(t)
	notice, part, elsewhere := said(4, "a notice"), said(5, "a later part"), said(6, "elsewhere")
	notice.Author.Kind, part.PartOf, elsewhere.Channel.ID = chat.Self, 3, general+1
	d.commit(received(said(3, strings.Repeat("é", 9000)), said(1, "one"), said(2, "two"), notice, part, elsewhere))
	wantEqual(t, "history", d.history(2), []string{"two", strings.Repeat("é", 8000)})
	wantEqual(t, "newest", value(d.Newest(t.Context(), general)), 5)
}

func TestEachMessageOfABatchKeepsItsOwnDecisions(t *testing.T) {
	const kinds = 32
	d := open(t)
	var batch []record.Message
	for i := range 6*kinds + 1 {
		m := said(chat.ID(i+1), fmt.Sprint("message ", i))
		m.Decisions[0].Profile = fmt.Sprint("agent", i/3%kinds)
		batch = append(batch, m)
	}
	d.commit(received(batch...))
	for _, m := range batch {
		wantEqual(t, "message", value(d.Message(t.Context(), m.ID)), m)
	}
	wantEqual(t, "stored verdicts", d.column("SELECT count(*) FROM verdicts"), fmt.Sprint(kinds))
}
