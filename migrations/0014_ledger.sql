-- What the agents spend. No text of a conversation is here, so POSTERN_RETENTION leaves it alone.

-- +goose Up

-- A row is one model call if the meter saw it, and otherwise one turn or run.
CREATE TABLE ledger (
    id        TEXT PRIMARY KEY,
    at        INTEGER NOT NULL, -- When it last used anything.
    profile   TEXT NOT NULL,    -- Who was asked.
    route     TEXT NOT NULL,    -- Whose adapter answered: the profile's own, or a fallback.
    model     TEXT NOT NULL,
    chain     TEXT NOT NULL,
    turn      TEXT NOT NULL,
    kind      TEXT NOT NULL,    -- turn, job, run, council, referee or probe.
    fresh     INTEGER NOT NULL, -- Tokens of input that were not read from a cache.
    cached    INTEGER NOT NULL,
    output    INTEGER NOT NULL,
    cost      INTEGER,          -- In millionths of a dollar. NULL if the source is subscription or unknown.
    source    TEXT NOT NULL,    -- Of the cost: reported, setting, table, subscription or unknown.
    estimated INTEGER NOT NULL
) STRICT;
CREATE INDEX ledger_by_time ON ledger (at);
CREATE INDEX ledger_by_chain ON ledger (chain, turn);

-- Each route's last day is carried over, so that an upgrade does not reset its daily limit.
INSERT INTO ledger (id, at, profile, route, model, chain, turn, kind, fresh, cached, output, cost, source, estimated)
SELECT 'carried-' || route, day, route, route, '', '', '', 'turn', tokens, 0, 0, NULL, 'unknown', 1 FROM route_tokens;
DROP TABLE route_tokens;

-- What has become of a spending limit since it began: at midnight UTC, or with its chain.
CREATE TABLE allowances (
    rule    TEXT NOT NULL,
    scope   TEXT NOT NULL,    -- A route, a chain, or '' for all routes.
    day     INTEGER NOT NULL, -- Its start. 0 for a chain's limit.
    base    INTEGER NOT NULL, -- What had been spent at the last Continue. The limit counts from there.
    warned  INTEGER NOT NULL, -- The ceiling, base plus limit, that operators were last warned of.
    PRIMARY KEY (day, rule, scope)
) STRICT, WITHOUT ROWID;

-- The route whose model a key may call through the meter, or ''.
ALTER TABLE agent_keys ADD COLUMN route TEXT NOT NULL DEFAULT '';
-- The route whose spending limit held the chain last, or ''.
ALTER TABLE chains ADD COLUMN limited_route TEXT NOT NULL DEFAULT '';
-- Set once a spending limit has stopped the turn in mid-work, so that its next attempt is told.
ALTER TABLE turns ADD COLUMN cut_off INTEGER NOT NULL DEFAULT 0;
