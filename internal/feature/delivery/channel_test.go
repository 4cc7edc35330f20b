package delivery_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/internal/feature/delivery"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/internal/work"
)

// send is `postern send --profile stella --subject Prices`, and returns the report.
func send(r *harness.Rig, to, text string) string {
	request := delivery.Request{Profile: "stella", To: []work.Target{work.Target(to)}, Subject: "Prices", Text: text}
	return harness.Call(r, delivery.Send, request).String()
}

func awaitEmptyOutbox(r *harness.Rig) {
	r.Until("the outbox to be empty", func() bool { return r.Count("outbox") == 0 })
}

func archivedThread(r *harness.Rig, parent string) string {
	thread := r.Discord.StartThread(r.You, r.Discord.Channel(parent), "reports")
	r.Discord.Archive(thread)
	return thread
}

func TestAThreadThatHasGoneIdleIsReopenedByAPost(t *testing.T) {
	r := harness.NewParallel(t, func(o *sandbox.Options) { o.ArchiveAfter = 100 * time.Millisecond })
	thread := r.Discord.StartThread(r.You, r.General, "reports")
	r.Set("stella", "DISCORD_HOME_CHANNEL="+thread, "DISCORD_ALLOWED_CHANNELS=general")
	for i, step := range []func(){func() { r.Start() }, func() {}, r.Restart} {
		r.Wait("the thread to be archived", func() bool { return r.Discord.Threads(r.General)[0].Archived })
		step()
		assert.Contains(t, send(r, "discord", fmt.Sprint("report ", i)), "sent")
		r.Hear("Stella", thread, fmt.Sprint("report ", i))
	}
}

func TestAnAlertReachesAnArchivedThread(t *testing.T) {
	r := harness.NewParallel(t)
	thread := archivedThread(r, "general")
	r.Set("", "POSTERN_ALERTS=discord:"+thread)
	r.Agents.Answer("kimmy", nil)
	r.Start().Hear("Postern", thread, "kimmy is down")
}

func TestAnIdThatDiscordDeniesIsRefused(t *testing.T) {
	r := harness.NewParallel(t)
	hidden := r.Discord.AddChannel(r.Discord.Guild(), "private")
	r.Discord.Hide(hidden, r.Discord.Bot())
	r.Start()
	elsewhere := r.Discord.AddChannel(r.Discord.AddGuild("Another"), "open")
	for _, place := range []string{"12345", hidden, elsewhere, r.Discord.DM(r.You, r.Discord.Bot()), "private", "___hidden___"} {
		assert.Contains(t, send(r, "discord:"+place, "hello"), "failed", "the bot sees no channel")
	}
}

func TestAChannelThatIsIgnoredByNameGetsNoPostByItsId(t *testing.T) {
	r := harness.NewParallel(t)
	r.GiveBot("Builder", "bob")
	r.Set("", "DISCORD_IGNORED_CHANNELS=research")
	research, thread, open := r.Discord.Channel("research"), archivedThread(r, "research"), archivedThread(r, "general")
	r.Discord.Hide(research, r.Discord.Bot())
	for _, id := range []string{research, thread, open} { // While Postern is down, names are unknown.
		assert.Contains(t, send(r, "discord:"+id, "hello"), "queued")
	}
	r.Start().Hear("Stella", open, "hello")
	awaitEmptyOutbox(r)
	for _, id := range []string{research, thread} {
		assert.Contains(t, send(r, "discord:"+id, "hello"), "does not work in")
		assert.Equal(t, "posts", strings.Contains(strings.Join(r.Lines(id), ""), "hello"), false)
	}
}

func TestAPostOutlastsALookupThatFails(t *testing.T) {
	r := harness.NewParallel(t)
	thread := archivedThread(r, "general")
	r.Start()
	down := r.Discord.Inject(sandbox.Fault{Path: "/channels/" + thread, Answer: sandbox.Status(http.StatusBadGateway)})
	go func() {
		r.Until("the post to be stored", func() bool { return r.Count("outbox") > 0 })
		down.Clear()
	}()
	send(r, "discord:"+thread, "hello")
	r.Hear("Stella", thread, "hello")
}

func TestALostPostIsLookedForOnlyFromItsOwnTime(t *testing.T) {
	r := harness.NewParallel(t)
	for range 500 {
		r.Discord.Post(r.You, r.General, "old", sandbox.At(time.Now().Add(-time.Hour)))
	}
	r.Start()
	r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Times: 1, Answer: sandbox.Status(http.StatusBadGateway)})
	send(r, "discord:general", "hello")
	r.Hear("Stella", r.General, "hello")
	if pages := len(r.Discord.Requests("GET", "/channels/"+r.General+"/messages")); pages > 2 {
		t.Errorf("%d pages were read", pages)
	}
}

func TestAForumGetsOnePostWithAllItsParts(t *testing.T) {
	text := strings.Repeat("first ", 300) + "\n\n" + strings.Repeat("second ", 250) + "\n\n" + strings.Repeat("third ", 250)
	lose := func(r *harness.Rig, apply bool) {
		r.Discord.Inject(sandbox.Fault{Method: "POST", Contains: "first", Times: 1, Apply: apply, Answer: sandbox.Status(http.StatusBadGateway)})
	}
	for name, deliver := range map[string]func(r *harness.Rig, forum string){
		"at once":          func(r *harness.Rig, _ string) { send(r.Start(), "discord:ideas", text) },
		"a lost request":   func(r *harness.Rig, _ string) { lose(r, false); send(r.Start(), "discord:ideas", text) },
		"a lost response":  func(r *harness.Rig, _ string) { lose(r, true); send(r.Start(), "discord:ideas", text) },
		"queued when down": func(r *harness.Rig, forum string) { lose(r, true); send(r, "discord:"+forum, text); r.Start() },
		"no webhook, no echo": func(r *harness.Rig, forum string) {
			r.Discord.Deny(forum, sandbox.ManageWebhooks)
			lose(r, true)
			r.Start().Discord.LoseEvents("MESSAGE_CREATE", 1)
			send(r, "discord:ideas", text)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			forum := r.Discord.Channel("ideas")
			deliver(r, forum)
			awaitEmptyOutbox(r)
			threads := r.Discord.Threads(forum)
			if len(threads) != 1 || threads[0].Name != "Prices" {
				t.Fatalf("the forum has %+v", threads)
			}
			parts := r.Lines(threads[0].ID)
			assert.Equal(t, "parts", len(parts), 3)
			for i, word := range []string{"first", "second", "third"} {
				assert.Contains(t, parts[i], word)
			}
			assert.Equal(t, "turns that replied", r.Count("turns WHERE state = 'replied'"), 1)
		})
	}
}

func TestAMentionInAForumPostIsAnsweredThere(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", harness.Say("Seen."))
	send(r.Start(), "discord:ideas", "@Bob have a look")
	r.Hear("Bob", r.Discord.Threads(r.Discord.Channel("ideas"))[0].ID, "Seen.")
}
