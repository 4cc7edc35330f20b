-- +goose Up

-- The people beside its starter, and other than operators, who have had a say in a chain. JSON.
ALTER TABLE chains ADD COLUMN guests TEXT NOT NULL DEFAULT 'null';
