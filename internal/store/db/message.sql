-- name: AddMessage :exec
INSERT OR IGNORE INTO messages (id, channel, kind, author, name, profile, text, extras, chain, part_of, verdict)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: ReplaceMessage :exec
INSERT OR REPLACE INTO messages (id, channel, kind, author, name, profile, text, extras, chain, part_of, verdict)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: BlankMessage :exec
-- What was decided about the message stays, and History leaves it out.
UPDATE messages SET text = '', extras = NULL WHERE id = ?;

-- name: BlankQuotes :exec
-- The first two conditions are those of the index messages_by_reply, which
-- SQLite searches only for a value without affinity, as a concatenation is.
UPDATE messages SET extras = json_remove(extras, '$.reply_to.text')
WHERE extras GLOB '{"reply_to":*' AND json_valid(extras) AND json_extract(extras, '$.reply_to.id') = CAST(@id AS TEXT) || '';

-- name: PutVerdict :exec
-- Writing the decisions again repairs a damaged row, and costs nothing if they are the same.
INSERT INTO verdicts (id, decisions, newest) VALUES (?, ?, ?)
ON CONFLICT (id) DO UPDATE SET decisions = excluded.decisions, newest = max(newest, excluded.newest);

-- name: Message :one
SELECT m.id, channel, kind, author, name, profile, text, extras, chain, part_of, decisions
FROM messages m LEFT JOIN verdicts v ON v.id = m.verdict WHERE m.id = ?;

-- name: History :many
SELECT id, channel, kind, author, name, profile, CAST(substr(text, 1, 8000) AS TEXT) AS text, extras FROM messages
WHERE channel = ? AND kind NOT IN ('self', 'system') AND part_of = 0 AND (text != '' OR extras IS NOT NULL)
ORDER BY id DESC LIMIT ?;

-- name: Transcript :many
SELECT id, channel, kind, author, name, profile, CAST(substr(text, 1, 8000) AS TEXT) AS text, extras FROM messages
WHERE chain = ? AND chain != '' AND kind NOT IN ('self', 'system') AND part_of = 0 AND (text != '' OR extras IS NOT NULL)
ORDER BY id DESC LIMIT ?;

-- name: Newest :one
SELECT id FROM messages WHERE channel = ? ORDER BY id DESC LIMIT 1;

-- name: LastSpeaker :one
SELECT profile FROM messages WHERE channel = ? AND profile != '' ORDER BY id DESC LIMIT 1;

-- name: LatestMessages :many
SELECT m.id, channel, kind, author, name, profile, text, extras, chain, part_of, decisions
FROM messages m LEFT JOIN verdicts v ON v.id = m.verdict
WHERE m.id >= (SELECT min(recent.id) FROM (SELECT id FROM messages ORDER BY id DESC LIMIT 500) AS recent)
    AND m.kind NOT IN ('self', 'system') AND m.part_of = 0
ORDER BY m.id DESC LIMIT ?;

-- name: PutConversation :exec
INSERT INTO conversations (profile, channel, seen, since, window_start) VALUES (?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET seen = max(seen, excluded.seen), since = max(since, excluded.since),
    window_start = coalesce(nullif(excluded.window_start, 0), window_start);

-- name: Conversation :one
SELECT seen, since, window_start FROM conversations WHERE profile = ? AND channel = ?;

-- name: HistoryPage :many
-- Like History, between two ids and without some authors, with the starter of each message's chain.
SELECT m.id, m.channel, m.kind, m.author, m.name, m.profile, CAST(substr(m.text, 1, 8000) AS TEXT) AS text, m.extras, c.starter
FROM messages m LEFT JOIN chains c ON m.kind != 'person' AND c.id = m.chain
WHERE m.channel = @channel AND m.id > @after AND m.id < @before AND instr(CAST(@skipped AS TEXT), ',' || m.author || ',') = 0
    AND m.kind NOT IN ('self', 'system') AND m.part_of = 0 AND (m.text != '' OR m.extras IS NOT NULL)
ORDER BY m.id DESC LIMIT @size;

-- name: NthNewest :one
SELECT id FROM messages WHERE channel = ? ORDER BY id DESC LIMIT 1 OFFSET ?;

-- name: Oldest :one
SELECT id FROM messages WHERE channel = ? ORDER BY id LIMIT 1;

-- name: LatestByPeople :many
SELECT m.id, channel, kind, author, name, profile, text, extras, chain, part_of, decisions
FROM messages m LEFT JOIN verdicts v ON v.id = m.verdict
WHERE channel = @channel AND m.id > @after AND m.id < @before AND kind = 'person' AND (author = @author OR @author = 0)
ORDER BY m.id DESC LIMIT @size;
