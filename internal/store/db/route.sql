-- name: Tokens :one
SELECT tokens FROM route_tokens WHERE route = ? AND day = ?;
