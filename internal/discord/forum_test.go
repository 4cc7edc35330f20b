package discord

import (
	"net/http"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func TestAForumPostIsFoundByANewProcessAndCanBeEdited(t *testing.T) {
	t.Parallel()
	for name, voice := range voices {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			p := voice(r, "# **News** <:wave:123>\nof\u202e today")
			p.Channel = r.channel("ideas")
			earlier := id(r.send(p).ID)
			r.PostToForum(r.you, r.Channel("ideas"), "Another's", p.Text)
			find := func() chat.ID {
				r.client.rest.http.CloseIdleConnections()
				r.renew()
				found, err := r.client.Find(t.Context(), p, earlier)
				succeed(t, err)
				return found
			}
			equal(t, "before it is sent", find(), 0)

			r.Inject(sandbox.Fault{Contains: "today", Times: 1, Apply: true, Answer: sandbox.Status(http.StatusBadGateway)})
			_, err := r.client.Send(t.Context(), p)
			says(t, err, "502")
			thread := r.Threads(r.Channel("ideas"))[2]
			equal(t, "title", thread.Name, "News :wave:")
			equal(t, "while it is active", find(), id(thread.ID))

			edit := p
			edit.Replaces, edit.Text = id(thread.ID), p.Text+" "
			equal(t, "the edited message", r.send(edit).ID, thread.ID)
			r.Archive(thread.ID)
			equal(t, "once it is archived", find(), id(thread.ID))
		})
	}
}
