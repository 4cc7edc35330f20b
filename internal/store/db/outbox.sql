-- name: QueuePost :exec
INSERT INTO outbox (key, post, turn, aside, last, slot, state, after) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key) DO UPDATE SET post = excluded.post, state = excluded.state;

-- name: MarkPostSending :exec
UPDATE outbox SET state = 'sending', after = ? WHERE key = ?;

-- name: DeletePost :exec
DELETE FROM outbox WHERE key = ?;

-- name: Posts :many
SELECT * FROM outbox ORDER BY seq;

-- name: PutSlot :exec
INSERT OR REPLACE INTO slots (name, message, updated, turn)
VALUES (@name, @message, @updated, coalesce((SELECT id FROM turns WHERE id = @prefix), ''));

-- name: DeleteSlot :exec
DELETE FROM slots WHERE name = ?;

-- name: Slot :one
SELECT message FROM slots WHERE name = ?;
