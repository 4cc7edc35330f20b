-- name: PruneMessages :execrows
-- Each LIMIT in this file keeps a transaction to a few milliseconds.
-- A message that was merged into an open turn has a chain of its own, which is over.
DELETE FROM messages WHERE id IN (
    SELECT m.id FROM messages m WHERE m.id < ? AND m.chain NOT IN (SELECT chain FROM turns WHERE open UNION ALL SELECT chain FROM requests)
    AND m.id NOT IN (SELECT CAST(j.value AS INTEGER) FROM turns t, json_each(iif(json_valid(t.merged), t.merged, '[]')) j WHERE t.open AND j.value IS NOT NULL)
    LIMIT 500);

-- name: PruneTurns :execrows
DELETE FROM turns WHERE seq IN (
    SELECT t.seq FROM turns t WHERE t.updated < ? AND t.chain NOT IN (SELECT chain FROM turns WHERE open UNION ALL SELECT chain FROM requests) LIMIT 500);

-- name: PruneChains :execrows
DELETE FROM chains WHERE id IN (
    SELECT c.id FROM chains c WHERE c.updated < ? AND c.id NOT IN (SELECT chain FROM turns WHERE open UNION ALL SELECT chain FROM requests) LIMIT 500);

-- name: PruneSlots :execrows
-- A slot of no turn stays, unless it begins with work.OnceSlot.
DELETE FROM slots WHERE name IN (
    SELECT s.name FROM slots s WHERE s.updated < ? AND (s.turn != '' OR s.name LIKE 'once/%') AND s.turn NOT IN (SELECT id FROM turns WHERE open) LIMIT 500);

-- name: PruneVerdicts :execrows
-- The only messages left from before the time are those of open turns and chains, which are few.
DELETE FROM verdicts WHERE id IN (
    SELECT v.id FROM verdicts v WHERE v.newest < @horizon AND v.id NOT IN (SELECT m.verdict FROM messages m WHERE m.id < @horizon) LIMIT 500);

-- name: PruneLinks :execrows
DELETE FROM links WHERE at < ?;

-- name: PruneConversations :execrows
-- A reset stays, or backfill would show what came before it. A direct
-- conversation stays, since it is what lets a connected bot write there.
DELETE FROM conversations WHERE seen < ? AND since = 0 AND channel NOT IN (SELECT channel FROM directs);

-- name: HeardByAll :one
-- Every bot that was active after the given message has passed on, and Postern has stored, all up to the result.
-- That stays below its gaps, since a thread that is found in an archive is read from its cursor.
SELECT CAST(coalesce(min(mark), 0) AS INTEGER) FROM (
    SELECT max(a.first, a.heard) AS mark FROM bots a WHERE a.heard > @active OR a.first > @active
    UNION ALL SELECT g.after AS mark FROM gaps g JOIN bots b ON b.id = g.bot WHERE b.heard > @active OR b.first > @active
    UNION ALL SELECT max(message) AS mark FROM cursors) AS marks;

-- name: RaiseFloors :exec
UPDATE bots SET first = (SELECT max(c.message) FROM cursors c WHERE c.message < @horizon)
WHERE first < (SELECT max(c.message) FROM cursors c WHERE c.message < @horizon);

-- name: PruneCursors :execrows
-- The cursors of direct conversations stay, since they say which were written in last.
DELETE FROM cursors WHERE message < ? AND channel NOT IN (SELECT channel FROM directs);
