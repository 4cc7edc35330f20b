-- name: AddRun :execrows
INSERT INTO runs (turn, asked, profile, asker, repo, issue, title, task, brief, labelled, created, continues, thread, pull, pull_url)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: Run :one
SELECT number, turn, profile, asker, repo, issue, title, labelled, created,
    state, detail, note, thread, claim, prepared, launched, started, ended, continues, pull, pull_url, branch, node
FROM runs WHERE number = ?;

-- name: RecentRuns :many
-- The running runs, the queue in its order, and then the newest ended runs. A negative limit is none.
SELECT number, turn, profile, asker, repo, issue, title, labelled, created,
    state, detail, note, thread, claim, prepared, launched, started, ended, continues, pull, pull_url, branch, node
FROM runs WHERE number IN (
    SELECT open.number FROM runs AS open WHERE open.ended = 0
    UNION ALL
    SELECT newest.number FROM (SELECT done.number FROM runs AS done WHERE done.ended != 0 ORDER BY done.number DESC LIMIT ?) AS newest)
ORDER BY ended != 0, state = 'queued', ended DESC, asked, number;

-- name: RunOfTurn :one
SELECT number FROM runs WHERE turn = ?;

-- name: RunTexts :one
SELECT task, brief FROM runs WHERE number = ?;

-- name: Queue :many
-- The runs that have a worker, and then the others in the order in which they get one.
SELECT number, profile, state, repo, pull, branch, continues, node FROM runs WHERE ended = 0 AND state IN ('running', 'queued')
ORDER BY state = 'queued', asked, number;

-- name: CountOpenRuns :one
SELECT count(*) FROM runs WHERE ended = 0;

-- name: UnreportedRuns :many
-- The runs whose issue is claimed and has not been told the result.
SELECT number FROM runs WHERE claim BETWEEN 1 AND 4 ORDER BY number;

-- name: CountLaterClaims :one
SELECT count(*) FROM runs WHERE number > ? AND repo = ? AND issue = ? AND claim != 0 AND state != 'skipped';

-- name: CountRunsInThread :one
SELECT count(*) FROM runs WHERE CASE WHEN json_valid(thread) THEN json_extract(thread, '$.id') END = CAST(@id AS TEXT);

-- name: LastRunInThread :one
SELECT number FROM runs WHERE profile = @profile
AND CASE WHEN json_valid(thread) THEN json_extract(thread, '$.id') END = CAST(@id AS TEXT) ORDER BY number DESC LIMIT 1;

-- name: LastRunOnPull :one
SELECT number FROM runs WHERE pull != 0 AND profile = ? AND repo = ? AND pull = ? ORDER BY number DESC LIMIT 1;

-- name: Pulls :many
-- The last run on each pull request, newest first.
SELECT number, profile, repo, pull FROM runs
WHERE number IN (SELECT max(same.number) FROM runs AS same WHERE same.pull != 0 GROUP BY same.profile, same.repo, same.pull)
ORDER BY number DESC;

-- name: FirstTask :one
SELECT task, brief FROM runs WHERE number = ? AND continues = 0;

-- name: SetOpenedPull :execrows
-- The runs that wait to continue the branch get the pull request too.
UPDATE runs SET pull = @pull, pull_url = @pull_url WHERE pull = 0 AND (number = @number OR continues = @number);

-- name: SetBranch :execrows
UPDATE runs SET branch = ? WHERE ended = 0 AND repo = ? AND pull = ?;

-- name: SetIssueIsPull :execrows
UPDATE runs SET pull = issue, issue = 0, continues = number, pull_url = ? WHERE number = ? AND issue != 0;

-- name: SetContinuation :execrows
UPDATE runs SET prepared = true, branch = ?, brief = ?, title = ?, note = ?, claim = ? WHERE number = ?;

-- name: SetPrepared :execrows
UPDATE runs SET prepared = true, note = ? WHERE number = ?;

-- name: SetIssueText :exec
UPDATE runs SET brief = ?, title = ? WHERE number = ?;

-- name: AdvanceClaim :execrows
UPDATE runs SET claim = @claim WHERE number = @number AND claim < @claim;

-- name: SetThread :execrows
UPDATE runs SET thread = ? WHERE number = ?;

-- name: SetRunning :execrows
UPDATE runs SET state = 'running', started = ?, node = ? WHERE number = ? AND state = 'queued';

-- name: SetLaunched :execrows
UPDATE runs SET launched = true WHERE number = ?;

-- name: FinishRun :execrows
UPDATE runs SET state = @result, detail = @detail, ended = @ended WHERE number = @number AND state = @state AND ended = 0;

-- name: DeleteRun :execrows
DELETE FROM runs WHERE number = ?;
