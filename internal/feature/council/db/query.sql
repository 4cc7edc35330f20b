-- name: PutDeliberation :exec
INSERT OR REPLACE INTO deliberations (id, updated, state) VALUES (?, ?, ?);

-- name: Deliberation :one
SELECT state FROM deliberations WHERE id = ?;

-- name: Awaited :many
-- Awaited passes over damaged rows, on which json_extract would fail the query.
SELECT id FROM deliberations WHERE CASE WHEN json_valid(state) THEN json_extract(state, '$.awaited') END;

-- name: ClearAwaited :exec
UPDATE deliberations SET state = json_remove(state, '$.awaited') WHERE id = ? AND json_valid(state);

-- name: UpdatedBefore :many
SELECT id FROM deliberations WHERE updated < ?;

-- name: DeleteDeliberation :exec
DELETE FROM deliberations WHERE id = ? AND updated < ?;
