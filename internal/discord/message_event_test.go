package discord

import (
	"fmt"
	"slices"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func TestAuthorsAreKnownByIDAndNeverByName(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	for _, tc := range []struct {
		sent sandbox.Message
		want chat.Kind
	}{
		{r.Post(r.AddPerson("Bob"), r.general, "person"), chat.Person},
		{r.Post(r.AddBot("Other"), r.general, "bot"), chat.Bot},
		{r.Post(r.AddWebhook(r.general, "Postern"), r.general, "webhook", sandbox.Named("Bob")), chat.Bot},
		{r.send(r.notice("notice")), chat.Self},
		{r.send(r.personaPost("persona")), chat.Self},
	} {
		equal(t, tc.sent.Content, r.received(tc.sent).Author.Kind, tc.want)
	}
	equal(t, "preemptions", len(r.core.preemptions()), 1)

	r.Pin(r.you, r.Messages(r.general)[0].ID)
	all := r.settle()
	pin := all[len(all)-1]
	equal(t, "pin", []any{pin.Author.Kind, pin.ReplyTo == nil}, []any{chat.System, true})
}

func TestWhatAMessageCarriesStaysApartFromItsText(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	guest := r.User("guest")
	first := r.Post(guest, r.general, "@Bob look", sandbox.WithEmbed("Title", "Body"), sandbox.WithFile("a.txt", []byte("data")))
	m := r.received(first)
	equal(t, "embed and file", []any{m.Text, m.Embedded, m.Attachments[0].Name, m.Attachments[0].Size}, []any{"@Bob look", "Title\nBody", "a.txt", int64(4)})
	author := m.Author

	m = r.received(r.Post(r.you, r.general, "", sandbox.Forwarding(first.ID)))
	equal(t, "forward", []any{m.Text, m.Forwarded, len(m.Attachments), m.ReplyTo == nil}, []any{"", "@Bob look\nTitle\nBody", 1, true})

	m = r.received(r.Post(r.you, r.general, guest.Mention(), sandbox.ReplyTo(first.ID)))
	equal(t, "reply", m.Extras, chat.Extras{
		ReplyTo: &chat.Quote{ID: id(first.ID), Author: author, Text: "@Bob look\nTitle\nBody"}, Mentions: []chat.Author{author},
	})
}

func TestShapesThatDiscordAddsLoseNoMessage(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.Dispatch("MESSAGE_CREATE", fmt.Sprintf(`{"id":"5","guild_id":%q,"channel_id":%q,"author":{"id":"7"},"nonce":12,"components":[
		{"type":17,"id":1,"components":[{"type":10,"content":"inside"}]},{"type":20,"content":{"new":true}},{"type":16,"components":{}}
	],"content":"text"}`, r.Guild(), r.general))
	m := r.received(sandbox.Message{ID: "5"})
	equal(t, "message", []string{m.Text, m.Embedded}, []string{"text", "inside"})
}

func TestAThreadThatWasNeverAnnouncedIsLookedUpOnce(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.LoseEvents("THREAD_CREATE", 1)
	thread := r.StartThread(r.you, r.general, "aside")
	for range 2 {
		equal(t, "channel", r.received(r.Post(r.you, thread, "hello")).Channel, r.thread("aside", "general"))
	}
	equal(t, "look-ups", len(r.Requests("GET", "/channels/*")), 1)
}

func TestPreviewsAndPinsAreNoEdits(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	edits := func() (texts []string) {
		for _, m := range r.settle() {
			if m.Edited {
				texts = append(texts, m.Text)
			}
		}
		return texts
	}
	m := r.Post(r.you, r.general, "first").ID
	r.Unfurl(m, "before the edit")
	r.Edit(m, "HALT")
	r.Unfurl(m, "after the edit")
	r.Pin(r.you, m)
	r.Edit(m, "third")
	r.Edit(r.send(r.notice("ours")).ID, "still ours")
	equal(t, "edits", edits(), []string{"HALT", "third"})

	r.whileDown(func() {})
	r.Unfurl(m, "after a restart")
	equal(t, "edits", edits(), nil)
}

func TestDeletionsArriveInOrder(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	m := r.Post(r.you, r.general, "regretted")
	r.Delete(m.ID)
	bulk := `{"ids":["9","8"],"guild_id":%q,"channel_id":%q}`
	r.Dispatch("MESSAGE_DELETE_BULK", fmt.Sprintf(bulk, r.Guild(), r.general))
	r.Dispatch("MESSAGE_DELETE_BULK", fmt.Sprintf(bulk, "1", "2")) // In a server that is not served.
	gone := func(id chat.ID) chat.Message {
		return chat.Message{ID: id, Channel: r.channel("general"), Author: chat.Author{Kind: chat.System}, Deleted: true}
	}
	equal(t, "messages", r.settle(), []chat.Message{r.received(m), gone(id(m.ID)), gone(8), gone(9)})
}

func TestChannelsFollowTheServer(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.StartThread(r.you, r.Channel("research"), "goes with its parent")
	r.DeleteChannel(r.Channel("research"))
	r.Archive(r.StartThread(r.you, r.general, "archived"))
	r.StartThread(r.you, r.general, "aside")
	r.Rename(r.general, "lobby")
	r.settle()
	if got, want := r.bots.Channels(), []chat.Channel{r.channel("lobby"), r.channel("ideas"), r.thread("aside", "lobby")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
