-- +goose Up

-- A voice note is here from its arrival until its text has been routed.
CREATE TABLE voice_notes (
    message INTEGER PRIMARY KEY,
    note    TEXT NOT NULL -- JSON
) STRICT;
