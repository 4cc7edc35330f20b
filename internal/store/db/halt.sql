-- name: PutHalt :exec
INSERT OR REPLACE INTO halts (kind, profile, channel, label, halted_by, at, given_in, aliases) VALUES (?, ?, ?, ?, ?, ?, ?, ?);

-- name: DeleteHalt :exec
DELETE FROM halts WHERE kind = ? AND profile = ? AND channel = ?;

-- name: Halts :many
SELECT * FROM halts ORDER BY at;

-- name: PutLift :exec
INSERT OR IGNORE INTO lifts (kind, profile, channel, halted, resumed) VALUES (?, ?, ?, ?, ?);

-- name: TrimLifts :exec
DELETE FROM lifts WHERE resumed < (SELECT l.resumed FROM lifts l ORDER BY l.resumed DESC LIMIT 1 OFFSET ?);

-- name: Lifts :many
SELECT * FROM lifts ORDER BY resumed;
