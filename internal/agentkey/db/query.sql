-- name: AddKey :exec
INSERT INTO agent_keys (hash, actor, home, run, voided) VALUES (@hash, @actor, @home, @run, 0);

-- name: Key :one
SELECT actor, home, route, voided FROM agent_keys WHERE hash = @hash;

-- name: SetActor :exec
UPDATE agent_keys SET actor = @actor WHERE hash = @hash;

-- name: SetRoute :exec
UPDATE agent_keys SET route = @route WHERE hash = @hash;

-- name: Void :exec
UPDATE agent_keys SET voided = @at WHERE hash = @hash;

-- name: VoidRun :exec
UPDATE agent_keys SET voided = @at WHERE run = @run AND voided = 0;

-- name: Leftovers :many
SELECT hash, home FROM agent_keys WHERE run = '' AND voided = 0;

-- name: Prune :exec
DELETE FROM agent_keys WHERE voided > 0 AND voided < @before;
