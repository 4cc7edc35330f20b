-- What the console needs to show any day without scanning a large table.

-- +goose Up

CREATE INDEX chains_by_origin ON chains (origin);
CREATE INDEX turns_by_chain ON turns (chain);
CREATE INDEX turns_failed ON turns (updated) WHERE state IN ('failed', 'undelivered', 'uncertain', 'expired');

-- The tools that the turn's agent showed as it worked, one on each line.
ALTER TABLE turns ADD COLUMN tools TEXT NOT NULL DEFAULT '';

-- Sums of the ledger, which change in the same transaction as its rows.
CREATE TABLE ledger_days (
    day          INTEGER NOT NULL, -- Its start, at midnight UTC.
    route        TEXT NOT NULL,
    row_count    INTEGER NOT NULL,
    fresh        INTEGER NOT NULL,
    cached       INTEGER NOT NULL,
    output       INTEGER NOT NULL,
    cost         INTEGER NOT NULL,
    unknown      INTEGER NOT NULL, -- This and the next two count rows.
    subscription INTEGER NOT NULL,
    estimated    INTEGER NOT NULL,
    PRIMARY KEY (day, route)
) STRICT, WITHOUT ROWID;
INSERT INTO ledger_days (day, route, row_count, fresh, cached, output, cost, unknown, subscription, estimated)
SELECT at - at % 86400000, route, count(*), sum(fresh), sum(cached), sum(output), sum(coalesce(cost, 0)),
    sum(source = 'unknown'), sum(source = 'subscription'), sum(estimated)
FROM ledger GROUP BY 1, 2;

CREATE TABLE ledger_chains (
    chain TEXT PRIMARY KEY,
    cost  INTEGER NOT NULL,
    at    INTEGER NOT NULL -- When it last used anything.
) STRICT, WITHOUT ROWID;
CREATE INDEX ledger_chains_by_cost ON ledger_chains (cost, at);
INSERT INTO ledger_chains (chain, cost, at) SELECT chain, sum(cost), max(at) FROM ledger WHERE chain != '' AND cost > 0 GROUP BY chain;
