-- name: ChainSummaries :many
-- Only a chain with turns is listed. Each list is joined by commas.
SELECT c.id, c.origin, c.state, count(*) AS turns,
    CAST(group_concat(DISTINCT t.profile) AS TEXT) AS profiles,
    CAST(group_concat(DISTINCT t.state) AS TEXT) AS states,
    CAST(coalesce(group_concat(DISTINCT iif(json_valid(t.channel),
        json_extract(t.channel, '$.id') || ',' || coalesce(json_extract(t.channel, '$.parent'), ''), NULL)), '') AS TEXT) AS channels,
    CAST(coalesce(group_concat(iif(t.activity != 'null' AND t.state = 'replied', t.id, NULL), ','), '') AS TEXT) AS worker_replies
FROM chains c CROSS JOIN turns t ON t.chain = c.id
WHERE c.origin >= @since AND c.origin < @before GROUP BY c.origin ORDER BY c.origin DESC LIMIT @most;

-- name: ChainsSaying :many
SELECT c.id FROM chains c WHERE c.origin >= @since AND c.origin < @before
AND EXISTS (SELECT 1 FROM messages m WHERE m.chain = c.id AND m.chain != '' AND m.text GLOB CAST(@pattern AS TEXT));

-- name: ChainTurns :many
SELECT * FROM turns WHERE chain = ? ORDER BY seq LIMIT ? OFFSET ?;

-- name: FailedTurns :many
SELECT * FROM turns WHERE state IN ('failed', 'undelivered', 'uncertain', 'expired') AND updated >= ? ORDER BY updated DESC LIMIT ?;
