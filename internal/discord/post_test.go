package discord

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func (r *rig) notice(text string) chat.Post {
	return chat.Post{Key: rand.Text()[:25], Channel: r.channel("general"), Text: text}
}

func (r *rig) personaPost(text string) chat.Post {
	p := r.notice(text)
	p.As = chat.Persona{Profile: "bob", Name: "Bob", AvatarURL: "https://example.com/bob.png"}
	return p
}

func (r *rig) send(p chat.Post) sandbox.Message {
	r.t.Helper()
	sent, err := r.client.Send(r.t.Context(), p)
	succeed(r.t, err)
	return r.Message(sent.String())
}

// voices are the three ways in which a post is made.
var voices = map[string]func(*rig, string) chat.Post{
	"notice":  (*rig).notice,
	"webhook": (*rig).personaPost,
	"name in front": func(r *rig, text string) chat.Post {
		r.Deny(r.Guild(), sandbox.ManageWebhooks)
		return r.personaPost(text)
	},
}

func TestOneWebhookServesEveryPersonaThreadAndRestart(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.AddWebhook(r.general, "Postern") // Someone else's.
	m := r.send(r.personaPost("hello"))
	equal(t, "post", []any{m.Author, m.Webhook, m.AvatarURL, m.Content}, []any{"Bob", true, "https://example.com/bob.png", "hello"})
	r.whileDown(func() { r.Archive(r.StartThread(r.you, r.general, "aside")) })

	p := r.personaPost("hello")
	p.As.Name, p.Channel = "Stella", r.thread("aside", "general")
	m = r.send(p)
	equal(t, "post", []string{m.Author, m.ChannelID}, []string{"Stella", r.Channel("aside")})
	equal(t, "webhooks made", len(r.Requests("POST", "/channels/*/webhooks")), 1)

	post := r.PostToForum(r.you, r.Channel("ideas"), "idea", "what if")
	p.Channel = r.received(post).Channel
	m = r.send(p)
	equal(t, "forum post", []string{m.Author, m.ChannelID}, []string{"Stella", post.ChannelID})
}

func TestAWebhookThatIsGoneIsMadeAgain(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(r *rig, hook string){
		"deleted": (*rig).DeleteWebhook,
		"moved":   func(r *rig, hook string) { r.MoveWebhook(hook, r.Channel("research")) },
	} {
		for _, channelInfo := range []string{"told", "untold", "untold, in a thread"} {
			t.Run(name+"/"+channelInfo, func(t *testing.T) {
				r := newRig(t)
				if channelInfo == "told" {
					r.start()
					r.awaitLive()
				}
				p := r.personaPost("hello")
				if strings.HasSuffix(channelInfo, "thread") {
					r.StartThread(r.you, r.general, "aside")
					p.Channel = r.thread("aside", "general")
				}
				remove(r, r.send(p).AuthorID)
				if channelInfo == "told" {
					r.settle()
				}
				m := r.send(p)
				equal(t, "post", []string{m.Author, m.ChannelID}, []string{"Bob", p.Channel.ID.String()})
				equal(t, "strays", len(r.Messages(r.Channel("research"))), 0)
				equal(t, "webhooks", len(r.Webhooks(r.general)), 1)
			})
		}
	}
}

func TestAWebhookWhoseMakingWentUnansweredIsNotMadeTwice(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Inject(sandbox.Fault{Method: "POST", Path: "/channels/*/webhooks", Times: 1, Apply: true, Answer: sandbox.HangUp()})
	if _, err := r.client.Send(t.Context(), r.personaPost("hello")); err == nil || isFinal(err) {
		t.Fatalf("got %v, want an error that invites another try", err)
	}
	r.send(r.personaPost("hello"))
	equal(t, "webhooks", len(r.Webhooks(r.general)), 1)
}

func TestWithoutAWebhookTheBotPostsWithTheNameInFront(t *testing.T) {
	t.Parallel()
	for name, misconfigure := range map[string]func(*rig, *chat.Post){
		"no permission": func(r *rig, _ *chat.Post) { r.Deny(r.general, sandbox.ManageWebhooks) },
		"banned name":   func(_ *rig, p *chat.Post) { p.As.Name = "Clyde" },
		"no room": func(r *rig, _ *chat.Post) {
			for range 15 {
				r.AddWebhook(r.general, "other")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for _, text := range []string{"hello", strings.Repeat("x", chat.MaxText)} {
				p := r.personaPost(text)
				if text == "hello" || name == "banned name" {
					misconfigure(r, &p)
				}
				m := r.send(p)
				equal(t, "post", []string{m.AuthorID, m.Content}, []string{r.Bot().ID, "**" + p.As.Name + ":** " + text})
			}
			equal(t, "warnings", r.logs.count("level=WARN"), 1)
			equal(t, "403s repeated", r.Counters().Forbidden > 1, false)
		})
	}
}

func TestTheNameInFrontBreaksNoMarkdown(t *testing.T) {
	for _, tc := range [][3]string{
		{"Bob", "```go\nx\n```", "**Bob:**\n```go\nx\n```"},
		{"Bob", "# Title", "**Bob:**\n# Title"},
		{"*<@1>", "hi", `**\*\<@1>:** hi`},
		{strings.Repeat("😀", 80), "hi", "**" + strings.Repeat("😀", 46) + "…:** hi"},
	} {
		equal(t, "text", botText(chat.Post{As: chat.Persona{Name: tc[0]}, Text: tc[1]}), tc[2])
	}
}

func TestAPostPingsOnlyWhomItNamesAndCarriesItsExtras(t *testing.T) {
	t.Parallel()
	for name, voice := range voices {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			guest := r.User("guest")
			p := voice(r, "@everyone @here "+sandbox.RoleMention(r.AddRole(r.Guild(), "staff"))+r.you.Mention()+guest.Mention())
			p.ReplyTo = id(r.Post(r.you, r.general, "hello").ID)
			equal(t, "nobody pinged", r.send(p).Pings.None(), true)

			p.Key, p.Ping = "second", []chat.ID{id(guest.ID), id(guest.ID)}
			p.Files = []chat.File{{Name: "a.txt", Data: []byte("data")}}
			for _, arg := range "123456" {
				p.Buttons = append(p.Buttons, chat.Button{Label: strings.Repeat("x", 99), Name: "go", Arg: string(arg)})
			}
			m := r.send(p)
			equal(t, "pinged", []any{m.Pings.Users, len(m.Pings.Roles), m.Pings.Everyone}, []any{[]string{guest.ID}, 0, false})
			equal(t, "extras", []any{len(m.Buttons), m.Files[0].Name, string(m.Files[0].Data)}, []any{6, "a.txt", "data"})
		})
	}
}

func TestNoBodyLeavesOutAllowedMentions(t *testing.T) {
	body, err := json.Marshal(outgoing{})
	succeed(t, err)
	equal(t, "the emptiest body", string(body), `{"allowed_mentions":{"parse":[]}}`)
}

func TestANoticeIsPostedEvenIfItCannotReply(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	asked := r.Post(r.you, r.general, "hello").ID
	reply := func() string {
		p := r.notice("noted")
		p.ReplyTo = id(asked)
		return r.send(p).ReplyTo
	}
	equal(t, "reply", reply(), asked)
	r.Deny(r.general, sandbox.ReadHistory)
	equal(t, "without the permission", reply(), "")
	r.Deny(r.general, 0)
	r.Delete(asked)
	equal(t, "to a deleted message", reply(), "")
}

func TestARefusalGivesItsRemedy(t *testing.T) {
	t.Parallel()
	for remedy, misconfigure := range map[string]func(*rig, *chat.Post){
		"grant the bot View Channel, Send Messages": func(r *rig, _ *chat.Post) {
			r.Deny(r.general, sandbox.SendMessages|sandbox.ManageWebhooks)
		},
		"Server Settings, AutoMod": func(r *rig, _ *chat.Post) {
			r.Inject(sandbox.Fault{Contains: "hello", Answer: sandbox.AutoMod()})
		},
		"was deleted": func(r *rig, p *chat.Post) {
			r.send(*p)
			r.DeleteChannel(r.general)
		},
		"thread was deleted": func(r *rig, p *chat.Post) {
			r.StartThread(r.you, r.general, "aside")
			p.Channel = r.thread("aside", "general")
			r.DeleteChannel(r.Channel("aside"))
		},
		"unlock the thread": func(r *rig, p *chat.Post) {
			r.Lock(r.StartThread(r.you, r.general, "aside"))
			p.Channel = r.thread("aside", "general")
		},
		"turn off Require Tags": func(r *rig, p *chat.Post) {
			p.Channel = r.channel("ideas")
			r.Inject(sandbox.Fault{Contains: "hello", Answer: sandbox.Refusal(http.StatusBadRequest, 40067, "A tag is required")})
		},
	} {
		for name, voice := range voices {
			t.Run(remedy+"/"+name, func(t *testing.T) {
				r := newRig(t)
				p := voice(r, "hello")
				misconfigure(r, &p)
				_, err := r.client.Send(t.Context(), p)
				says(t, err, remedy)
				equal(t, "a refusal", isFinal(err), true)
			})
		}
	}
}

func TestFindTellsWhetherAPostLanded(t *testing.T) {
	t.Parallel()
	for name, voice := range voices {
		for _, how := range []string{"by echo", "by history"} {
			t.Run(name+"/"+how, func(t *testing.T) {
				r := newRig(t)
				if how == "by echo" {
					r.start()
					r.awaitLive()
				}
				find := func(p chat.Post, after chat.ID) chat.ID {
					found, err := r.client.Find(t.Context(), p, after)
					succeed(t, err)
					return found
				}
				p := voice(r, " the same \n")
				equal(t, "in an empty channel", find(p, 0), 0)
				after := id(r.send(voice(r, p.Text)).ID)
				equal(t, "when nothing follows", find(p, after), 0)
				r.send(voice(r, p.Text))
				r.Post(r.you, r.general, botText(p))
				r.Post(r.AddWebhook(r.general, "Bob"), r.general, p.Text)
				r.postMany(maxPage, r.general)
				equal(t, "among look-alikes", find(p, after), 0)

				r.Inject(sandbox.Fault{Contains: "the same", Times: 1, Apply: true, Answer: sandbox.HangUp()})
				if _, err := r.client.Send(t.Context(), p); err == nil || isFinal(err) {
					t.Fatalf("got %v, want an error that leaves it open", err)
				}
				all := r.Messages(r.general)
				if how == "by echo" {
					r.settle()
					r.Deny(r.general, sandbox.ReadHistory)
				}
				equal(t, "after a lost response", find(p, after), id(all[len(all)-1].ID))
			})
		}
	}
}

func TestFindNeverGuesses(t *testing.T) {
	t.Parallel()
	for _, denied := range []sandbox.Permission{sandbox.ReadHistory, sandbox.ViewChannel} {
		r := newRig(t)
		p := r.personaPost("hello")
		r.send(p)
		r.client.rest.http.CloseIdleConnections()
		r.renew()
		r.Inject(sandbox.Fault{Path: "/channels/*/messages", Times: 1, Answer: sandbox.Status(http.StatusBadGateway)})
		_, err := r.client.Find(t.Context(), p, 0)
		says(t, err, "502")
		r.Deny(r.general, denied)
		_, err = r.client.Find(t.Context(), p, 0)
		equal(t, "cannot tell", errors.Is(err, chat.ErrCannotTell), true)
	}
}

func TestAnEchoIsKnownFromTheSocketAndFromCatchUp(t *testing.T) {
	t.Parallel()
	for name, voice := range voices {
		t.Run(name, func(t *testing.T) {
			r := liveRig(t)
			check := func(p chat.Post, sent sandbox.Message) {
				t.Helper()
				echo := r.received(sent)
				equal(t, "its own post", r.client.IsEcho(p, echo), true)
				equal(t, "another post", r.client.IsEcho(voice(r, "other"), echo), false)
				forged := r.received(r.Post(r.AddWebhook(r.general, echo.Author.Name), r.general, echo.Text))
				equal(t, "a forgery", r.client.IsEcho(p, forged), false)
			}
			p := voice(r, "live")
			check(p, r.send(p))

			succeed(t, r.stop())
			p = voice(r, "just before the crash")
			sent := r.send(p)
			r.client.rest.http.CloseIdleConnections()
			r.whileDown(func() {})
			check(p, sent)
		})
	}
}

func TestOpeningAThreadTwiceIsNoError(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	thread := chat.Channel{ID: id(r.Post(r.you, r.general, "hello").ID), Parent: id(r.general), Name: "a\n" + strings.Repeat("b", 200)}
	succeed(t, r.bots.OpenThread(t.Context(), thread))
	succeed(t, r.bots.OpenThread(t.Context(), thread))
	equal(t, "threads", r.Threads(r.general), []sandbox.Thread{{ID: thread.ID.String(), Name: "a " + strings.Repeat("b", 97) + "…"}})
}
