-- name: PutHalt :exec
INSERT OR REPLACE INTO halts (kind, profile, channel, label, halted_by, at, given_in, aliases) VALUES (?, ?, ?, ?, ?, ?, ?, ?);

-- name: DeleteHalt :exec
DELETE FROM halts WHERE kind = ? AND profile = ? AND channel = ?;

-- name: Halts :many
SELECT * FROM halts ORDER BY at;
