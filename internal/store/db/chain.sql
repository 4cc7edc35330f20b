-- name: PutChain :exec
INSERT OR REPLACE INTO chains (id, origin, starter, members, state, breaker, trips, rule, halted_by, updated, limited_route, guests)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: Chain :one
SELECT * FROM chains WHERE id = ?;

-- name: ActiveChains :many
-- A turn with no message is a statement, which wakes nobody itself.
SELECT chain FROM (
    SELECT * FROM (
        SELECT chain, max(seq) AS newest, 1 + max(state != 'held') AS urgency
        FROM (SELECT seq, chain, message, state FROM turns WHERE open LIMIT 500) AS open_turns WHERE message != 0
        GROUP BY chain ORDER BY urgency DESC, newest DESC LIMIT 8) AS unfinished
    UNION ALL
    SELECT * FROM (
        SELECT chain, max(seq) AS newest, 0 AS urgency
        FROM (SELECT seq, chain, message FROM turns ORDER BY seq DESC LIMIT 300) AS latest_turns WHERE message != 0
        GROUP BY chain ORDER BY newest DESC LIMIT 8) AS latest
) AS found GROUP BY chain ORDER BY max(urgency) DESC, CAST(chain AS INTEGER) DESC;

-- name: PutLink :exec
INSERT OR REPLACE INTO links (channel, bot, chain, at) VALUES (?, ?, ?, ?);

-- name: Links :many
SELECT * FROM links WHERE channel = @channel AND at >= @since;
