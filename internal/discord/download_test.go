package discord

import (
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
	"postern/internal/secret"
)

// bots returns Bots that are not connected, which downloads do not need.
func (r *rig) newBots(speakers ...Profile) *Bots {
	b := NewBots(r.config, nil)
	b.SetProfiles(speakers)
	r.t.Cleanup(func() {
		for _, one := range b.botSet.Load().bots {
			one.rest.http.CloseIdleConnections()
		}
	})
	return b
}

func TestAnExpiredLinkIsTakenAfreshFromItsMessage(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	b := r.newBots()
	m := r.Post(r.you, r.general, "two", sandbox.WithFile("image.png", []byte("first")), sandbox.WithFile("image.png", []byte("other")))
	for _, carrier := range []sandbox.Message{m, r.Post(r.you, r.Channel("research"), "", sandbox.Forwarding(m.ID))} {
		a := r.received(carrier).Attachments[1]
		equal(t, "where it is", []chat.ID{a.Channel, a.Message}, []chat.ID{id(carrier.ChannelID), id(carrier.ID)})
		r.ExpireFileLinks()
		data, err := b.Download(t.Context(), a, 5)
		succeed(t, err)
		equal(t, "data", string(data), "other")
	}
	equal(t, "lookups", len(r.Requests("GET", "/channels/*/messages/*")) > 0, true)
}

func TestAFileWithNoLinkIsFoundByABotThatSeesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	own := r.AddBot("Own")
	b := r.newBots(Profile{Persona: chat.Persona{Profile: "bob"}, Token: secret.Value(own.Token)})
	for _, channel := range []string{r.general, r.StartThread(r.you, r.general, "aside"), r.DM(r.you, own)} {
		m := r.Post(r.you, channel, "", sandbox.WithFile("my_notes.txt", []byte("notes")))
		a := chat.Attachment{Name: "my notes.txt", Size: 5, Message: id(m.ID), Channel: id(channel)}
		data, err := b.Download(t.Context(), a, 5)
		succeed(t, err)
		equal(t, "data", string(data), "notes")

		r.Delete(m.ID)
		_, err = b.Download(t.Context(), a, 5)
		says(t, err, "its message was deleted")
	}
}

func TestAFileIsToldFromTheOthersOnItsMessage(t *testing.T) {
	files := []chat.Attachment{
		{Name: "Q1_report_final.pdf", Size: 10, URL: "/1/report?new"},
		{Name: "a_b.txt", Size: 20, URL: "/2/a_b?new"},
		{Name: "a-b.txt", Size: 20, URL: "/3/a-b?new"},
		{Name: "ab.txt", Size: 21, URL: "/4/ab?new"},
		{Name: "5f3a.png", Size: 30, URL: "/5/image?new"},
	}
	for _, c := range []struct {
		a    chat.Attachment
		want string
	}{
		{chat.Attachment{Name: "Q1 report (final).pdf", Size: 9}, "/1/"},
		{chat.Attachment{Name: "a-b.txt", Size: 20}, "/3/"},
		{chat.Attachment{Name: "a_b.txt", Size: 21}, "/4/"},
		{chat.Attachment{Name: "图表.png", Size: 30}, "/5/"},
		{chat.Attachment{Name: "a_b.txt", Size: 20, URL: "/2/a_b?old"}, "/2/"},
		{chat.Attachment{Name: "a_b.txt", Size: 20, URL: "/9/a_b?old"}, errDetached.Error()},
		{chat.Attachment{Name: "other.csv", Size: 20}, errDetached.Error()},
		{chat.Attachment{Name: "a b.txt", Size: 20}, errAmbiguous.Error()},
	} {
		f, err := matchAttachment(c.a, files)
		got := f.URL
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %s, want %s", c.a, got, c.want)
		}
	}
}
