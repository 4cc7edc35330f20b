package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

var (
	errNoServer        = errors.New("POSTERN_TRANSCRIBE_URL is no longer set")
	errNoWords         = errors.New("no words were heard in it")
	errNoteInterrupted = errors.New("the gateway stopped twice during its transcription; send it again")
)

// A Transcriber turns speech into text.
type Transcriber interface {
	// Enabled reports whether the settings in force name a server.
	Enabled() bool
	// Quote returns what is known of a transcription before it begins.
	Quote() cost.AudioUsage
	// Transcribe returns the words in audio, or "" if it has none. It has a time limit of its
	// own, and returns what was used with an error too.
	Transcribe(ctx context.Context, audio chat.File, length time.Duration) (string, cost.AudioUsage, error)
}

// noTranscriber is the Transcriber of a gateway that has none.
type noTranscriber struct{}

func (noTranscriber) Enabled() bool          { return false }
func (noTranscriber) Quote() cost.AudioUsage { return cost.AudioUsage{} }
func (noTranscriber) Transcribe(context.Context, chat.File, time.Duration) (string, cost.AudioUsage, error) {
	return "", cost.AudioUsage{}, errors.ErrUnsupported
}

// A noteQueue has the stored voice notes.
type noteQueue struct {
	waiting []record.VoiceNote             // In order of arrival.
	running map[chat.ID]context.CancelFunc // Those of them that are being transcribed.
}

// apply makes the queue agree with what has been stored.
func (q *noteQueue) apply(notes []record.VoiceNote) {
	for _, n := range notes {
		switch i := q.index(n.ID); {
		case i < 0 && !n.Done:
			q.waiting = append(q.waiting, n)
		case i >= 0 && n.Done:
			q.waiting = slices.Delete(q.waiting, i, i+1)
		case i >= 0:
			q.waiting[i] = n
		}
		if cancel := q.running[n.ID]; cancel != nil && (n.Done || n.Spoken()) {
			cancel()
			delete(q.running, n.ID)
		}
	}
}

func (q *noteQueue) index(message chat.ID) int {
	return slices.IndexFunc(q.waiting, func(n record.VoiceNote) bool { return n.ID == message })
}

func (q *noteQueue) get(message chat.ID) (_ record.VoiceNote, ok bool) {
	if i := q.index(message); i >= 0 {
		return q.waiting[i], true
	}
	return record.VoiceNote{}, false
}

func (q *noteQueue) count(match func(record.VoiceNote) bool) (count int) {
	for _, n := range q.waiting {
		if match(n) {
			count++
		}
	}
	return count
}

// mayStart reports whether a note needs transcribing, and there is room for that.
func (q *noteQueue) mayStart(n record.VoiceNote) bool {
	return !n.Spoken() && q.running[n.ID] == nil && q.count(func(other record.VoiceNote) bool {
		return q.running[other.ID] != nil && isShort(other.Message) == isShort(n.Message)
	}) < maxTranscribing
}

// mayHalt reports whether a short note that followed a turn's message in its channel has yet to be heard.
func (q *noteQueue) mayHalt(t record.Turn) bool {
	return slices.ContainsFunc(q.waiting, func(n record.VoiceNote) bool {
		return !n.Spoken() && isShort(n.Message) && n.ID > t.Message && t.HaltScope().Within(n.Channel.ID)
	})
}

// advance routes the notes that are due, and starts the transcriptions that have room. None starts
// before Postern is live, since the note's deletion may be among what was missed.
func (vo *voice) advance(ctx context.Context) {
	for _, n := range slices.Clone(vo.notes.waiting) {
		switch {
		case vo.isDue(vo.view(), n):
			vo.loop.Run(ctx, vo.task(n.ID, vo.route))
		case vo.live() && !vo.draining.Load() && vo.notes.mayStart(n):
			vo.loop.Run(ctx, vo.task(n.ID, vo.start))
		}
	}
}

// task returns a task for a note, which does nothing if the note has been deleted by then.
func (vo *voice) task(message chat.ID, build func(context.Context, *change, record.VoiceNote) error) loop.Task {
	return loop.Task{
		Step: vo.step(func(ctx context.Context, c *change) error {
			if n, ok := vo.notes.get(message); ok {
				return build(ctx, c, n)
			}
			return nil
		}),
		Failed: vo.contain(func(c *change, cause error) {
			if n, ok := vo.notes.get(message); ok {
				c.failNote(n, cause)
			}
		}),
	}
}

// start transcribes a note beside the loop, once c is stored. It does not enter
// the gate, since the note may itself be a halt. A call that a restart cuts off is made once more.
func (vo *voice) start(ctx context.Context, c *change, n record.VoiceNote) error {
	if n.Attempts++; n.Attempts > 2 {
		c.failNote(n, errNoteInterrupted)
		return nil
	}
	c.VoiceNotes = append(c.VoiceNotes, n)
	c.after(func() {
		ctx, cancel := context.WithCancel(ctx)
		vo.notes.running[n.ID] = cancel
		vo.loop.Go(func() {
			var text string
			err := vo.panics.Catch("core", func() (err error) { text, err = vo.transcribe(ctx, n); return err })
			if err == nil || ctx.Err() == nil { // Otherwise the note was deleted, or is left to the next process.
				vo.loop.Report(vo.task(n.ID, func(_ context.Context, c *change, n record.VoiceNote) error {
					c.putTranscript(n, text, err)
					return nil
				}))
			}
		})
	})
	return nil
}

func (c *change) putTranscript(n record.VoiceNote, text string, failure error) {
	switch {
	case failure != nil:
		c.failNote(n, failure)
	case text == "":
		c.failNote(n, errNoWords)
	default:
		n.Text, n.Voice = text, &chat.Voice{Length: n.Voice.Length, Transcribed: true}
		c.VoiceNotes = append(c.VoiceNotes, n)
	}
}

// transcribe fetches a note's audio and has it transcribed, at the cost of the chain that the note starts.
func (vo *voice) transcribe(ctx context.Context, n record.VoiceNote) (string, error) {
	if !vo.transcriber.Enabled() {
		return "", errNoServer
	}
	used, audio := vo.transcriber.Quote(), n.Attachments[0]
	charge := work.Charge{
		ID: newID(), Route: &profiles.Profile{ID: work.VoiceRoute}, Usage: used.Usage, Audio: &used,
		Actor: chat.Actor{Channel: n.Channel, Chain: newChain(n.Message).ID, Starter: n.Author, Kind: chat.VoiceWork},
	}
	if !used.Free() && !isShort(n.Message) {
		if err := vo.admitSpending(ctx, admit.Request{Kind: admit.Spend}, charge.Actor, work.VoiceRoute); err != nil {
			return "", fmt.Errorf("%w. Until then only notes of up to %.0f seconds are heard", err, shortNoteLength.Seconds())
		}
	}
	data, err := vo.chat.Download(ctx, audio, maxNoteBytes)
	if err != nil {
		return "", err
	}
	vo.ledger.Record(ctx, charge) // If the process dies now, the call is in the ledger with an unknown cost.
	text, used, err := vo.transcriber.Transcribe(ctx, chat.File{Name: audio.Name, Data: data}, n.Voice.Length)
	charge.Usage, charge.Audio, charge.Final = used.Usage, &used, true
	vo.ledger.Record(ctx, charge)
	return text, err
}
