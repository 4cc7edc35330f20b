-- name: PruneMessages :execrows
-- Each LIMIT in this file keeps a transaction to a few milliseconds.
DELETE FROM messages WHERE id IN (
    SELECT m.id FROM messages m WHERE m.id < ? AND m.chain NOT IN (SELECT chain FROM turns WHERE open) LIMIT 500);

-- name: PruneTurns :execrows
DELETE FROM turns WHERE seq IN (
    SELECT t.seq FROM turns t WHERE t.updated < ? AND t.chain NOT IN (SELECT chain FROM turns WHERE open) LIMIT 500);

-- name: PruneChains :execrows
DELETE FROM chains WHERE id IN (
    SELECT c.id FROM chains c WHERE c.updated < ? AND c.id NOT IN (SELECT chain FROM turns WHERE open) LIMIT 500);

-- name: PruneSlots :execrows
-- The name of a turn's slot is the turn's id, up to the first slash.
DELETE FROM slots WHERE name IN (
    SELECT s.name FROM slots s WHERE s.updated < ?
        AND substr(s.name, 1, instr(s.name || '/', '/') - 1) NOT IN (SELECT id FROM turns WHERE open) LIMIT 500);

-- name: PruneLinks :exec
DELETE FROM links WHERE at < ?;
