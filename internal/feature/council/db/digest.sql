-- name: UpdatedSince :many
SELECT id, updated FROM deliberations WHERE updated >= ? ORDER BY updated DESC;
