-- name: AddToDay :exec
-- AddToDay adds a stored row to the sums of its day, or takes the row out if sign is -1.
INSERT INTO ledger_days (day, route, row_count, fresh, cached, output, cost, unknown, subscription, estimated)
SELECT l.at - l.at % 86400000, l.route, s.sign, s.sign * l.fresh, s.sign * l.cached, s.sign * l.output, s.sign * coalesce(l.cost, 0),
    s.sign * (l.source = 'unknown'), s.sign * (l.source = 'subscription'), s.sign * l.estimated
FROM ledger l, (SELECT CAST(@sign AS INTEGER) AS sign) s WHERE l.id = @id
ON CONFLICT DO UPDATE SET row_count = row_count + excluded.row_count, fresh = fresh + excluded.fresh, cached = cached + excluded.cached,
    output = output + excluded.output, cost = cost + excluded.cost, unknown = unknown + excluded.unknown,
    subscription = subscription + excluded.subscription, estimated = estimated + excluded.estimated;

-- name: AddToChain :exec
INSERT INTO ledger_chains (chain, cost, at)
SELECT l.chain, CAST(@sign AS INTEGER) * l.cost, l.at FROM ledger l WHERE l.id = @id AND l.chain != '' AND l.cost > 0
ON CONFLICT DO UPDATE SET cost = cost + excluded.cost, at = max(at, excluded.at);

-- name: Days :many
SELECT * FROM ledger_days WHERE day >= ? AND row_count > 0 ORDER BY day, route;

-- name: DearestChains :many
SELECT chain FROM ledger_chains WHERE cost > 0 AND at >= ? ORDER BY cost DESC LIMIT ?;

-- name: TurnTotals :many
SELECT turn, count(*) AS row_count,
    CAST(total(fresh) AS INTEGER) AS fresh, CAST(total(cached) AS INTEGER) AS cached, CAST(total(output) AS INTEGER) AS output,
    CAST(total(cost) AS INTEGER) AS cost, CAST(total(source = 'unknown') AS INTEGER) AS unknown,
    CAST(total(source = 'subscription') AS INTEGER) AS subscription, CAST(total(estimated) AS INTEGER) AS estimated
FROM ledger WHERE chain = ? GROUP BY turn;
