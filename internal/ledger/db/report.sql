-- name: SliceEnd :one
-- SliceEnd returns a time that about 2,000 rows come before, counting from since.
SELECT at FROM ledger WHERE at > @since ORDER BY at LIMIT 1 OFFSET 2000;

-- name: Sums :many
SELECT CAST(CASE CAST(@dimension AS TEXT)
        WHEN 'profile' THEN profile WHEN 'route' THEN route WHEN 'model' THEN model WHEN 'chain' THEN chain WHEN 'kind' THEN kind
        ELSE date(at / 1000, 'unixepoch') END AS TEXT) AS name,
    profile, route, kind, source, estimated, count(*) AS row_count, CAST(total(cost) AS INTEGER) AS cost,
    CAST(total(fresh) AS INTEGER) AS fresh, CAST(total(cached) AS INTEGER) AS cached, CAST(total(output) AS INTEGER) AS output
FROM ledger WHERE at >= @since AND at < @until GROUP BY 1, 2, 3, 4, 5, 6;
