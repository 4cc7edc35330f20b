-- name: Mark :one
SELECT * FROM digest_marks WHERE reader = ?;

-- name: Targets :many
SELECT reader FROM digest_marks WHERE reader != '';

-- name: PutMark :exec
INSERT OR REPLACE INTO digest_marks (reader, covered, handled, day) VALUES (?, ?, ?, ?);

-- name: DeleteMark :exec
DELETE FROM digest_marks WHERE reader = ?;
