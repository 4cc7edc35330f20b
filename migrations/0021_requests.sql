-- +goose Up

-- A request is here from when an agent asks another, or a person, until the asker has heard what came of it.
CREATE TABLE requests (
    asker   TEXT NOT NULL, -- The turn that asks.
    profile TEXT NOT NULL, -- Who is asked. Empty for a question to people.
    chain   TEXT NOT NULL,
    request TEXT NOT NULL, -- JSON
    PRIMARY KEY (asker, profile)
) STRICT;

-- Set while a turn for one answer waits for the others: the turn that asked for them.
ALTER TABLE turns ADD COLUMN gathers TEXT NOT NULL DEFAULT '';
