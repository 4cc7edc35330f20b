package harness

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3" // The driver.

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// Say posts in #general as the operator.
func (r *Rig) Say(text string, options ...sandbox.PostOption) sandbox.Message {
	return r.Discord.Post(r.You, r.General, text, options...)
}

// Lines returns a channel's messages as "Author: text", without Discord's own notices.
func (r *Rig) Lines(channel string) []string {
	var lines []string
	for _, m := range r.Discord.Messages(channel) {
		if !m.System {
			lines = append(lines, m.Author+": "+m.Content)
		}
	}
	return lines
}

// By returns an author's messages in a channel. Notices are by "Postern".
func (r *Rig) By(author, channel string) []sandbox.Message {
	return slices.DeleteFunc(r.Discord.Messages(channel), func(m sandbox.Message) bool { return m.Author != author || m.System })
}

// Hear waits for an author's message in a channel that holds text, and returns the first.
func (r *Rig) Hear(author, channel, text string) (found sandbox.Message) {
	r.t.Helper()
	r.Wait(author+" to say "+text, func() bool {
		messages := r.By(author, channel)
		i := slices.IndexFunc(messages, func(m sandbox.Message) bool { return strings.Contains(m.Content, text) })
		if i >= 0 {
			found = messages[i]
		}
		return i >= 0
	})
	return found
}

// Reacted waits for a reaction to a message.
func (r *Rig) Reacted(m sandbox.Message, emoji string) {
	r.t.Helper()
	r.Wait("the reaction "+emoji, func() bool { return slices.Contains(r.Discord.Message(m.ID).Reactions, emoji) })
}

// Wait waits for a state of the sandbox.
func (r *Rig) Wait(what string, done func() bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), Patience)
	defer cancel()
	if r.Discord.Wait(ctx, done) != nil {
		r.t.Fatalf("gave up waiting for %s", what)
	}
}

// Sync waits until Postern has stored everything posted so far. It posts a
// marker, which is stored after all that came before it.
func (r *Rig) Sync() {
	r.t.Helper()
	marker := r.Discord.Post(r.marker, r.markers, "marker")
	r.Until("Postern to read up", func() bool { return r.Count("messages WHERE id = "+marker.ID) == 1 })
}

// Settle waits until Postern has nothing left to do but for held turns, so
// that a test can tell "never" from "not yet".
func (r *Rig) Settle() {
	r.t.Helper()
	r.Sync()
	r.Until("Postern to settle", func() bool {
		return r.Count(unsettled) == 0
	})
}

// unsettled selects the work in hand. A request is in hand if its chain waits neither for a turn, nor for a
// person or a connected bot. A gathering is not in hand while one of its requests is open.
const unsettled = `(SELECT 1 FROM outbox UNION ALL SELECT 1 FROM voice_notes
	UNION ALL SELECT 1 FROM turns WHERE open AND state != 'held'
		AND gathers NOT IN (SELECT asker FROM requests WHERE request ->> 'state' = 'open')
	UNION ALL SELECT 1 FROM requests WHERE chain NOT IN (SELECT chain FROM turns WHERE open AND gathers = ''
		UNION ALL SELECT chain FROM requests WHERE request ->> 'state' = 'open' AND request ->> 'until' IS NOT NULL))`

// DB opens the home's database. The caller closes it.
func (r *Rig) DB() *sql.DB {
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(r.Home, "postern.db")+"?mode=rw&_busy_timeout=10000")
	assert.NoError(r.t, err)
	return db
}

// Exec changes the database behind Postern's back.
func (r *Rig) Exec(statement string, args ...any) {
	r.t.Helper()
	db := r.DB()
	defer db.Close()
	_, err := db.Exec(statement, args...)
	assert.NoError(r.t, err)
}

// Count counts rows of the database, such as "turns WHERE state = 'halted'".
func (r *Rig) Count(from string) (n int) {
	r.t.Helper()
	db := r.DB()
	defer db.Close()
	assert.NoError(r.t, db.QueryRow("SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// Await returns the next value of c.
func Await[T any](t testing.TB, what string, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// Slash runs a slash command in #general, and returns the answer.
func (r *Rig) Slash(by sandbox.User, name string, args sandbox.Args) string {
	r.t.Helper()
	r.Wait("the commands", func() bool { return len(r.Discord.Commands(r.Discord.Guild())) > 0 })
	answer, err := r.Discord.Command(r.t.Context(), by, r.General, name, args)
	if err != nil {
		r.t.Fatal(err)
	}
	return answer.Content
}

// Press presses a button of a message, settles, and returns the private answer.
func (r *Rig) Press(by sandbox.User, m sandbox.Message, button string) string {
	r.t.Helper()
	before := len(r.Discord.Ephemeral(by))
	_, err := r.Discord.Press(r.t.Context(), by, m.ID, button)
	assert.NoError(r.t, err)
	r.Until("the button's answer", func() bool { return len(r.Discord.Ephemeral(by)) > before })
	r.Settle()
	return r.Discord.Ephemeral(by)[before].Content
}

// GiveBot makes a bot, and gives its token to the profiles.
func (r *Rig) GiveBot(name string, profiles ...string) sandbox.User {
	r.t.Helper()
	bot := r.Discord.AddBot(name)
	for _, id := range profiles {
		r.Set(id, "DISCORD_BOT_TOKEN="+bot.Token)
	}
	r.t.Cleanup(func() { assert.NotContains(r.t, r.Log(), bot.Token) })
	return bot
}

// AwaitConnections waits until exactly n bots are connected to the sandbox.
func (r *Rig) AwaitConnections(n int) {
	r.t.Helper()
	r.Until("the bots to connect or leave", func() bool { return r.Discord.Counters().Connected == n })
}

// SendDirect sends a direct message, and waits until it is stored: the rig's own
// waits go by the root's connection, which does not carry another bot's.
func (r *Rig) SendDirect(from, to sandbox.User, text string) (channel string) {
	m := r.Discord.Post(from, r.Discord.DM(from, to), text)
	r.Until("the message to be stored", func() bool { return r.Count("messages WHERE id = "+m.ID) == 1 })
	return m.ChannelID
}
