-- name: RunsEnded :many
-- RunsEnded returns the runs that ended in a period, and those that have yet to end.
SELECT * FROM job_runs WHERE state = 'running' OR (ended >= @since AND ended < @until) ORDER BY rowid;
