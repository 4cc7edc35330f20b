-- +goose Up

-- Set while a running turn waits for room under POSTERN_MAX_RUNNING, so its agent has not begun.
ALTER TABLE turns ADD COLUMN awaits_permit INTEGER NOT NULL DEFAULT 0;
