-- +goose Up

-- How large a prompt each route takes, as a refusal of its server has taught.
CREATE TABLE route_sizes (
    route    TEXT PRIMARY KEY,
    settings TEXT NOT NULL, -- A digest of the settings that it was learned under.
    tokens   INTEGER NOT NULL,
    learned  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The conversations in which people have been told that a route leaves part of its prompts out.
CREATE TABLE route_omissions (
    route        TEXT NOT NULL,
    conversation TEXT NOT NULL,
    told         INTEGER NOT NULL,
    PRIMARY KEY (route, conversation)
) STRICT, WITHOUT ROWID;
