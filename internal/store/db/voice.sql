-- name: PutVoiceNote :exec
INSERT OR REPLACE INTO voice_notes (message, note) VALUES (?, ?);

-- name: DeleteVoiceNote :exec
DELETE FROM voice_notes WHERE message = ?;

-- name: VoiceNotes :many
SELECT * FROM voice_notes ORDER BY message;
