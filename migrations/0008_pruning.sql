-- What pruning needs to know, so that it scans no large table and spares what is in use.

-- +goose Up

-- No message with these decisions is newer than this one.
ALTER TABLE verdicts ADD COLUMN newest INTEGER NOT NULL DEFAULT 0;
-- Every row conflicts, so this is an update from one pass over the messages. sqlc cannot parse UPDATE FROM.
INSERT INTO verdicts (id, decisions, newest)
SELECT verdict, '', max(id) FROM messages WHERE verdict IN (SELECT id FROM verdicts) GROUP BY verdict
ON CONFLICT (id) DO UPDATE SET newest = excluded.newest;

-- A slot that belongs to no turn, such as a board's, has '' here and is never pruned.
ALTER TABLE slots ADD COLUMN turn TEXT NOT NULL DEFAULT '';
UPDATE slots SET turn = substr(name, 1, instr(name || '/', '/') - 1) WHERE name NOT LIKE 'board/%' AND name NOT LIKE 'unvetted/%';

-- Finds the replies to a deleted message, which quote its text.
CREATE INDEX messages_by_reply ON messages (json_extract(extras, '$.reply_to.id'))
WHERE extras GLOB '{"reply_to":*' AND json_valid(extras);
