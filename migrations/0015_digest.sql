-- How far the digests have reported.

-- +goose Up

CREATE TABLE digest_marks (
    reader  TEXT PRIMARY KEY, -- A target of the scheduled digest, or '' for the last digest of any kind.
    covered INTEGER NOT NULL, -- Its next digest begins here.
    handled INTEGER NOT NULL, -- Nothing that was due up to this time is still owed to it.
    day     TEXT NOT NULL     -- The date of the last scheduled digest that it was sent, or ''.
) STRICT, WITHOUT ROWID;

-- So that a run which outlasts one digest has its result in the next. For a run that has not ended, when it was last stored.
ALTER TABLE job_runs ADD COLUMN ended INTEGER NOT NULL DEFAULT 0;
UPDATE job_runs SET ended = started;
