-- name: JobNames :many
-- JobNames leaves out reminders, which are listed only while they have a file.
SELECT DISTINCT job FROM job_versions WHERE owner NOT LIKE '%"reminder":true%';

-- name: Versions :many
SELECT * FROM job_versions WHERE job = ? ORDER BY version DESC;

-- name: OneVersion :one
SELECT * FROM job_versions WHERE job = ? AND version = ?;

-- name: NewestVersion :one
SELECT * FROM job_versions WHERE job = ? ORDER BY version DESC LIMIT 1;

-- name: OwnerOfText :one
SELECT owner FROM job_versions WHERE text = ? ORDER BY rowid DESC LIMIT 1;

-- name: AddVersion :exec
INSERT INTO job_versions (job, version, saved, text, owner) VALUES (?, ?, ?, ?, ?);

-- name: Positions :many
SELECT * FROM job_places;

-- name: PutPosition :exec
INSERT OR REPLACE INTO job_places (job, schedule, since, handled, version) VALUES (?, ?, ?, ?, ?);

-- name: DeletePosition :exec
DELETE FROM job_places WHERE job = ?;

-- name: Runs :many
-- Runs are ordered as they were stored, since a wrong clock may have set started.
SELECT * FROM job_runs WHERE job = ? ORDER BY rowid DESC LIMIT ?;

-- name: RunOfChain :one
SELECT * FROM job_runs WHERE chain = ? AND chain != '';

-- name: UnfinishedRuns :many
SELECT * FROM job_runs WHERE state = 'running';

-- name: PutRun :exec
INSERT OR REPLACE INTO job_runs (job, started, version, state, detail, receipts, output, owner, chain, ended) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: TrimRuns :exec
-- TrimRuns keeps a job's newest runs of one kind: with an output, skipped, or neither.
DELETE FROM job_runs WHERE job_runs.job = @job AND state != 'running' AND started IN (
    SELECT old.started FROM job_runs AS old WHERE old.job = @job AND (old.output = '') = CAST(@empty AS BOOLEAN)
    AND (old.state = 'skipped') = CAST(@skipped AS BOOLEAN)
    ORDER BY rowid DESC LIMIT -1 OFFSET @keep
);

-- name: PruneRuns :exec
DELETE FROM job_runs WHERE started < ? AND state != 'running';

-- name: PruneReminders :exec
DELETE FROM job_versions WHERE saved < ? AND owner LIKE '%"reminder":true%'
AND job NOT IN (SELECT job FROM job_places) AND job NOT IN (SELECT job FROM job_runs);
