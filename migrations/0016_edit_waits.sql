-- +goose Up

-- Set while a turn waits for a bot to finish editing its message: until when, and the latest that this may become.
ALTER TABLE turns ADD COLUMN edits_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN edits_limit INTEGER NOT NULL DEFAULT 0;
