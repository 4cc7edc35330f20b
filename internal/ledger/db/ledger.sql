-- name: PutRow :exec
INSERT OR REPLACE INTO ledger (id, at, profile, route, model, chain, turn, kind, fresh, cached, output, cost, source, estimated)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: Row :one
SELECT at, route, chain, turn, fresh, cached, output, CAST(coalesce(cost, 0) AS INTEGER) AS cost, source, estimated FROM ledger WHERE id = ?;

-- name: DeleteRow :exec
DELETE FROM ledger WHERE id = ?;

-- name: DayTotals :many
SELECT route, CAST(total(fresh + cached + output) AS INTEGER) AS tokens, CAST(total(cost) AS INTEGER) AS cost
FROM ledger WHERE at >= @since AND at < @until GROUP BY route;

-- name: ChainTotal :one
-- An empty turn stands for all of the chain's.
SELECT count(*) AS row_count,
    CAST(total(fresh) AS INTEGER) AS fresh, CAST(total(cached) AS INTEGER) AS cached, CAST(total(output) AS INTEGER) AS output,
    CAST(total(cost) AS INTEGER) AS cost, CAST(total(source = 'unknown') AS INTEGER) AS unknown,
    CAST(total(source = 'subscription') AS INTEGER) AS subscription, CAST(total(estimated) AS INTEGER) AS estimated
FROM ledger WHERE chain = @chain AND (turn = @turn OR @turn = '');

-- name: ChainBase :one
SELECT base FROM allowances WHERE rule = ? AND scope = ? AND day = 0;

-- name: DayBases :many
SELECT rule, scope, base FROM allowances WHERE day = ?;

-- name: Renew :exec
INSERT INTO allowances (rule, scope, day, base, warned) VALUES (?, ?, ?, ?, 0)
ON CONFLICT DO UPDATE SET base = excluded.base;

-- name: MarkWarned :execrows
INSERT INTO allowances (rule, scope, day, base, warned) VALUES (?, ?, ?, 0, ?)
ON CONFLICT DO UPDATE SET warned = excluded.warned WHERE warned != excluded.warned;
