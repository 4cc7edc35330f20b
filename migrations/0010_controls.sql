-- What a halt needs to follow a renamed profile and to have its end announced, and what alerts keep across restarts.

-- +goose Up

ALTER TABLE halts ADD COLUMN given_in TEXT NOT NULL DEFAULT '{}'; -- JSON
ALTER TABLE halts ADD COLUMN aliases TEXT NOT NULL DEFAULT '';

CREATE TABLE alert_state (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    policy TEXT NOT NULL, -- JSON: the limits and policies that operators last heard of.
    unsent TEXT NOT NULL  -- JSON: alerts that have yet to reach the outbox.
) STRICT;
