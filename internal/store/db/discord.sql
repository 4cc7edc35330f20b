-- name: AdvanceCursor :exec
INSERT INTO cursors (channel, message) VALUES (?, ?) ON CONFLICT DO UPDATE SET message = max(message, excluded.message);

-- name: Cursors :many
SELECT * FROM cursors;

-- name: AddBot :exec
INSERT OR IGNORE INTO bots (id, first, heard) VALUES (?, ?, 0);

-- name: BotMarks :one
-- What a bot has passed on may not have been stored, and what is stored may be another bot's.
SELECT first, CAST(min(heard, (SELECT coalesce(max(message), 0) FROM cursors)) AS INTEGER) AS heard FROM bots WHERE id = ?;

-- name: AdvanceHeard :exec
UPDATE bots SET heard = @heard WHERE id = @bot AND heard < @heard;

-- name: Directs :many
SELECT d.channel FROM directs d LEFT JOIN cursors c ON c.channel = d.channel
WHERE d.bot = ? ORDER BY c.message DESC NULLS FIRST LIMIT ?;

-- name: AddDirect :exec
INSERT OR IGNORE INTO directs (bot, channel) VALUES (?, ?);

-- name: Guilds :many
SELECT id FROM guilds;

-- name: AddGuild :exec
INSERT OR IGNORE INTO guilds (id) VALUES (?);

-- name: Identifies :many
SELECT at FROM identifies WHERE bot = @bot AND at >= @since ORDER BY at;

-- name: AddIdentify :exec
INSERT INTO identifies (bot, at) VALUES (?, ?);

-- name: PruneIdentifies :exec
DELETE FROM identifies WHERE at < ?;

-- name: Gaps :many
SELECT channel, archive, after FROM gaps WHERE bot = ?;

-- name: PutGap :exec
INSERT OR REPLACE INTO gaps (bot, channel, archive, after) VALUES (?, ?, ?, ?);

-- name: DeleteGap :exec
DELETE FROM gaps WHERE bot = ? AND channel = ? AND archive = ?;
