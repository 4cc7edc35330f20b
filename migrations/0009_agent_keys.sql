-- The keys by which Postern knows its child processes.

-- +goose Up

CREATE TABLE agent_keys (
    hash   TEXT PRIMARY KEY, -- The key's SHA-256. The key itself is never stored.
    actor  TEXT NOT NULL,    -- Whom the key's processes act as, in JSON.
    home   TEXT NOT NULL,    -- The home whose gateway issued it, to tell that from a copy of this database.
    run    TEXT NOT NULL,    -- The turn of a run, whose key outlives the gateway. Otherwise ''.
    voided INTEGER NOT NULL  -- When it ceased to work. 0 while it works.
) STRICT, WITHOUT ROWID;
