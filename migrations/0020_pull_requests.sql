-- +goose Up

ALTER TABLE runs ADD COLUMN pull INTEGER NOT NULL DEFAULT 0; -- The pull request that the run opened or continues.
ALTER TABLE runs ADD COLUMN pull_url TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN branch TEXT NOT NULL DEFAULT ''; -- Of the pull request that the run continues.
-- The first run on the branch that this run continues. It is the run's own number if no run opened the pull request.
ALTER TABLE runs ADD COLUMN continues INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_by_pull ON runs (profile, repo, pull) WHERE pull != 0;

ALTER TABLE labellings ADD COLUMN comments INTEGER NOT NULL DEFAULT 0; -- How many the issue had.

-- Each review or comment on a pull request that has asked for a run, or has been in a run's task.
CREATE TABLE feedback (
    profile TEXT NOT NULL,
    repo    TEXT NOT NULL COLLATE NOCASE,
    pull    INTEGER NOT NULL,
    item    TEXT NOT NULL,    -- Its kind and GitHub's id.
    login   TEXT NOT NULL,
    waiting INTEGER NOT NULL, -- Its run has yet to be asked for.
    run     INTEGER NOT NULL, -- The last run that had it in its task, or 0.
    UNIQUE (profile, repo, pull, item)
) STRICT;
CREATE INDEX feedback_waiting ON feedback (profile) WHERE waiting;
