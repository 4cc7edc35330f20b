-- +goose Up

-- For a version that an agent added, and a run that has an agent's rights: JSON
-- with the starter and the channel. Empty for an operator's.
ALTER TABLE job_versions ADD COLUMN owner TEXT NOT NULL DEFAULT '';
ALTER TABLE job_runs ADD COLUMN owner TEXT NOT NULL DEFAULT '';

-- The run's chain, by which a job that is added in it is traced to the run.
ALTER TABLE job_runs ADD COLUMN chain TEXT NOT NULL DEFAULT '';
