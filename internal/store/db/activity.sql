-- name: EndedTurns :many
SELECT * FROM turns WHERE seq > @after AND NOT open AND updated >= @since AND updated < @until ORDER BY seq LIMIT 500;
