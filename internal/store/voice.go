package store

import (
	"context"
	"errors"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/db"
)

func putVoiceNote(ctx context.Context, q *db.Queries, n record.VoiceNote) error {
	if n.Done {
		return q.DeleteVoiceNote(ctx, n.ID)
	}
	return q.PutVoiceNote(ctx, n.ID, toJSON(n))
}

// decodeVoiceNote gives up a damaged note.
func decodeVoiceNote(row db.VoiceNote) (n record.VoiceNote, _ error) {
	var d decoder
	if d.json("note", row.Note, &n) && n.ID == row.Message && n.Voice != nil {
		return n, nil
	}
	d.check("note", errNoVoiceNote)
	n = record.VoiceNote{Message: chat.Message{ID: row.Message}, Done: true}
	return n, &record.DamagedError{Row: "voice note " + n.ID.String(), Err: d.err, Repair: record.Change{VoiceNotes: []record.VoiceNote{n}}}
}

var errNoVoiceNote = errors.New("it does not describe this voice note")
