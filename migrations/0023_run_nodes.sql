-- +goose Up

ALTER TABLE runs ADD COLUMN node TEXT NOT NULL DEFAULT ''; -- Where the run has its worker. Empty for the gateway's machine.
