-- name: UseSession :one
UPDATE route_sessions SET used = ? WHERE route = ? AND conversation = ? RETURNING session;

-- name: PutSession :exec
INSERT OR REPLACE INTO route_sessions (route, conversation, session, used) VALUES (?, ?, ?, ?);

-- name: DeleteSession :exec
DELETE FROM route_sessions WHERE route = ? AND conversation = ?;

-- name: PruneSessions :execrows
DELETE FROM route_sessions WHERE used < ?;

-- name: PromptSize :one
SELECT tokens FROM route_sizes WHERE route = ? AND settings = ? AND learned >= ?;

-- name: PutPromptSize :exec
INSERT OR REPLACE INTO route_sizes (route, settings, tokens, learned) VALUES (?, ?, ?, ?);

-- name: AddOmission :execrows
INSERT OR IGNORE INTO route_omissions (route, conversation, told) VALUES (?, ?, ?);

-- name: PruneOmissions :exec
DELETE FROM route_omissions WHERE told < ?;
