-- name: PutRequest :exec
INSERT OR REPLACE INTO requests (asker, profile, chain, request) VALUES (?, ?, ?, ?);

-- name: DeleteRequest :exec
DELETE FROM requests WHERE asker = ? AND profile = ?;

-- name: Requests :many
SELECT * FROM requests;
