package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

// The limits on voice notes.
const (
	maxNoteLength = 10 * time.Minute
	maxNoteBytes  = 8 << 20
	// A note within both of these is short, and so may be a halt. Short notes are counted
	// apart from the others, so that those cannot hold them up, and no limit on spending refuses them.
	shortNoteLength = 10 * time.Second
	shortNoteBytes  = 512 << 10
	// These two hold for the short notes, and again for the others.
	maxNotes        = 20
	maxTranscribing = 2
)

// voice takes in people's voice notes, and routes their text as if it had been typed.
// A note is stored when it arrives, again with its text, and is forgotten in the
// transaction that routes it. transcription.go has the part in between.
type voice struct {
	*core
	inbox *inbox
}

func isShort(m chat.Message) bool {
	return m.Voice.Length <= shortNoteLength && m.Attachments[0].Size <= shortNoteBytes
}

// takes reports whether a message is for accept: a voice note of someone whom a
// profile allows in that channel. Any other is routed as it is, and costs nothing.
func (vo *voice) takes(v view, m chat.Message) bool {
	if m.Voice == nil || m.Edited {
		return m.Voice != nil
	}
	return m.Author.Kind == chat.Person && vo.transcriber.Enabled() &&
		slices.ContainsFunc(prompt.Present(v.Set, m.Channel), func(p *profiles.Profile) bool { return v.Allows(p, m.Author, v.dir) })
}

// accept adds a new voice note to c, to be transcribed unless it is past a limit.
func (vo *voice) accept(ctx context.Context, c *change, m chat.Message) error {
	if m.Edited { // A voice note cannot be edited. The update has no text, and must not replace the transcript.
		return nil
	}
	switch _, err := vo.store.Message(ctx, m.ID); {
	case err == nil:
		vo.batch = append(vo.batch, record.Message{Message: m}) // It only moves the cursor of catch-up.
		return nil
	case !errors.Is(err, record.ErrNotFound):
		return err
	}
	stored := record.Message{Message: m}
	if refusal := vo.checkLimits(m); vo.inbox.router.late(newRouting(c.view, m)) {
		stored.Decisions = c.decideAll(chat.TooOld)
		c.react(m.Channel, m.ID, emojiTooOld)
	} else if refusal != nil {
		stored.Decisions = c.decideAll(chat.NotTranscribed)
		c.reportNote(m, refusal)
	} else {
		m.Missed = false // It has come in time, however long it now waits.
		c.VoiceNotes = append(c.VoiceNotes, record.VoiceNote{Message: m})
		// With neither text nor extras, the message stays out of prompts meanwhile.
		stored.Extras, stored.Author.Roles, stored.Decisions = chat.Extras{}, nil, c.decideAll(chat.Transcribing)
	}
	c.Received = append(c.Received, stored)
	return nil
}

func (vo *voice) checkLimits(m chat.Message) error {
	switch size := m.Attachments[0].Size; {
	case m.Voice.Length > maxNoteLength:
		return fmt.Errorf("it is too long: %s, and the limit is %.0f minutes; send it in parts", m.Voice.Length.Round(time.Second), maxNoteLength.Minutes())
	case size > maxNoteBytes:
		return fmt.Errorf("it is too large: %.1f MiB, and the limit is %d MiB; send it in parts", float64(size)/(1<<20), maxNoteBytes>>20)
	case vo.notes.count(func(n record.VoiceNote) bool { return isShort(n.Message) == isShort(m) }) >= maxNotes:
		return fmt.Errorf("%d others are waiting; send it again later", maxNotes)
	}
	return nil
}

// isDue reports whether a note's text is to be routed now. A channel's notes keep
// their order, except that a halt or a stop waits for nothing.
func (vo *voice) isDue(v view, n record.VoiceNote) bool {
	if !n.Spoken() {
		return false
	}
	verb := v.Read(n.Message, "", v.dir).Order.Verb
	return verb == profiles.Halt || verb == profiles.Stop ||
		vo.live() && vo.notes.count(func(other record.VoiceNote) bool { return other.Channel.ID == n.Channel.ID && other.ID < n.ID }) == 0
}

// route shows a note's text, and adds all that it causes to c.
func (vo *voice) route(ctx context.Context, c *change, n record.VoiceNote) error {
	rt := vo.inbox.router
	n.Attachments = nil // The text stands for the audio.
	r, err := rt.read(ctx, c.view, n.Message)
	if err != nil {
		return err
	}
	for i, d := range r.message.Decisions {
		if admit.Admit(rt.wakeRequest(r, d), admit.State{Settings: c.Set, Directory: c.dir, Halts: n.Halts}).Refusal == chat.Halted {
			r.message.Decisions[i] = chat.Decision{Profile: d.Profile, Reason: chat.Halted, Addressed: d.Addressed}
		}
	}
	// Masking comes first, since it would not find a secret that has been escaped.
	c.notify(chat.Post{Channel: n.Channel, ReplyTo: n.ID, Text: "🎙️ " + markdown.Escape(vo.redactor().Redact(n.Text))})
	c.alive = vo.leases.conversations()
	c.forgetNote(n.ID)
	c.after(func() { vo.metrics.countDecisions(r.message.Decisions) })
	return vo.inbox.handle(ctx, c, r, &c.Messages)
}

// failNote gives up a waiting note. It wakes nobody, and stays in history with its audio.
func (c *change) failNote(n record.VoiceNote, cause error) {
	c.forgetNote(n.ID)
	c.Messages = append(c.Messages, record.Message{Message: n.Message, Decisions: c.decideAll(chat.NotTranscribed)})
	c.reportNote(n.Message, cause)
}

func (c *change) reportNote(m chat.Message, cause error) {
	why := c.cause(cause)
	c.notify(chat.Post{Channel: m.Channel, ReplyTo: m.ID, Text: "⚠️ This voice note was not transcribed, so nothing was done: " + markdown.Escape(why)})
	c.after(func() { c.core.log.Warn("a voice note was not transcribed", "message", m.ID, "cause", why) })
}

// forgetNote adds the end of a message's wait, if it is a waiting note. Applying c cancels its transcription.
func (c *change) forgetNote(message chat.ID) {
	if n, ok := c.core.notes.get(message); ok {
		n.Done = true
		c.VoiceNotes = append(c.VoiceNotes, n)
	}
}

// bindNotes has halts that will not stay in force bind the waiting notes that match, and counts those.
func (c *change) bindNotes(halts []record.Halt, match func(record.VoiceNote) bool) (count int) {
	for _, n := range c.core.notes.waiting {
		if len(halts) > 0 && match(n) {
			n.Halts = mergeHalts(n.Halts, halts)
			c.VoiceNotes, count = append(c.VoiceNotes, n), count+1
		}
	}
	return count
}

// stopNotes keeps the notes that wait in the channel of a plain "stop" from waking anyone, or those named. It counts them.
func (c *change) stopNotes(stop chat.Message, named []string) int {
	halts := []record.Halt{{Scope: record.Scope{Kind: record.Everything}}}
	if len(named) > 0 {
		halts = nil
	}
	for _, id := range named {
		halts = append(halts, record.Halt{Scope: record.Scope{Kind: record.OneProfile, Profile: id}})
	}
	return c.bindNotes(halts, func(n record.VoiceNote) bool { return n.ID < stop.ID && n.Channel.Within(stop.Channel.ID) })
}

// explainVoice tells a person whose voice note wakes an agent that it has no text. A connected bot may listen for itself.
func (rt *router) explainVoice(c *change, m chat.Message, woken []*profiles.Profile) {
	if m.Voice == nil || m.Spoken() || m.Author.Kind != chat.Person || !slices.ContainsFunc(woken, func(p *profiles.Profile) bool { return !rt.scheduler.bots.serves(p) }) {
		return
	}
	c.notify(chat.Post{Channel: m.Channel, ReplyTo: m.ID, Text: "🎙️ This voice note was not transcribed, so no agent has its words. " +
		"Type them, or set `POSTERN_TRANSCRIBE_URL` in the home's `.env` to a server that turns speech into text."})
}
