-- +goose Up

-- While a turn is open, or has failed: what its agent has done by Postern's tools, in case the turn runs again. JSON.
ALTER TABLE turns ADD COLUMN calls TEXT NOT NULL DEFAULT 'null';
