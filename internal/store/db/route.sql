-- name: Tokens :one
SELECT tokens FROM route_tokens WHERE route = ? AND day = ?;

-- name: AddTokens :exec
INSERT INTO route_tokens (route, day, tokens) VALUES (?, ?, ?)
ON CONFLICT DO UPDATE SET tokens = iif(day = excluded.day, tokens, 0) + excluded.tokens, day = excluded.day;

-- name: PruneTokens :exec
DELETE FROM route_tokens WHERE day < ?;

-- name: UseSession :one
UPDATE route_sessions SET used = ? WHERE route = ? AND conversation = ? RETURNING session;

-- name: PutSession :exec
INSERT OR REPLACE INTO route_sessions (route, conversation, session, used) VALUES (?, ?, ?, ?);

-- name: DeleteSession :exec
DELETE FROM route_sessions WHERE route = ? AND conversation = ?;

-- name: PruneSessions :execrows
DELETE FROM route_sessions WHERE used < ?;
