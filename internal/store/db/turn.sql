-- name: PutTurn :exec
-- A turn is updated in place, so that it keeps its seq and with that its place in line.
INSERT INTO turns (id, chain, profile, channel, opens_thread, message, woken_by, merged, askers, state, detail,
    attempts, started, updated, reply, posted, drafted, activity, manner, direct, open, awaits_permit, cut_off, edits_until, edits_limit, gathers, tools, calls)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET channel = excluded.channel, opens_thread = excluded.opens_thread,
    woken_by = excluded.woken_by, merged = excluded.merged, askers = excluded.askers, state = excluded.state,
    detail = excluded.detail, attempts = excluded.attempts, started = excluded.started, updated = excluded.updated,
    reply = excluded.reply, posted = excluded.posted, drafted = excluded.drafted, activity = excluded.activity,
    manner = excluded.manner, open = excluded.open, awaits_permit = excluded.awaits_permit, cut_off = excluded.cut_off,
    edits_until = excluded.edits_until, edits_limit = excluded.edits_limit, gathers = excluded.gathers, tools = excluded.tools,
    calls = excluded.calls;

-- name: Turn :one
SELECT * FROM turns WHERE id = ?;

-- name: TurnsOf :many
SELECT * FROM turns WHERE message = ?;

-- name: OpenTurns :many
-- The subquery makes SQLite use the index turns_open, and not walk the table for its order.
SELECT * FROM turns WHERE seq IN (SELECT seq FROM turns WHERE open) ORDER BY seq;

-- name: LatestTurns :many
-- CROSS JOIN makes SQLite start from the chain's messages, which have an index.
SELECT t.* FROM messages m CROSS JOIN turns t ON t.message = m.id
WHERE m.chain = ? AND m.chain != '' ORDER BY m.id DESC, t.seq DESC LIMIT ?;

-- name: CountedTurns :one
SELECT count(*) FROM turns WHERE profile = @profile AND started > @since AND started <= @until AND NOT direct;
