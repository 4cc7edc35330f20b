-- +goose Up

-- The oldest message of the history in the profile's last finished turn, or 0 if that is not known.
ALTER TABLE conversations ADD COLUMN window_start INTEGER NOT NULL DEFAULT 0;
