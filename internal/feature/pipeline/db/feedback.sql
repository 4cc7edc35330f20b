-- name: FeedbackOfPull :many
-- An item is answered once a run that had it has succeeded, or has been pruned.
SELECT item, CAST(run != 0 AND NOT EXISTS (SELECT 1 FROM runs WHERE number = run AND state != 'succeeded') AS BOOLEAN) AS answered
FROM feedback WHERE feedback.profile = ? AND feedback.repo = ? AND feedback.pull = ?;

-- name: AddFeedback :execrows
INSERT OR IGNORE INTO feedback (profile, repo, pull, item, login, waiting, run) VALUES (?, ?, ?, ?, ?, ?, 0);

-- name: GiveFeedback :exec
INSERT OR REPLACE INTO feedback (profile, repo, pull, item, login, waiting, run) VALUES (?, ?, ?, ?, ?, false, ?);

-- name: WaitingFeedback :many
-- Feedback goes on waiting while a run that will read it is queued.
SELECT profile, repo, pull, item, login FROM feedback WHERE waiting AND NOT EXISTS (
    SELECT 1 FROM runs WHERE ended = 0 AND continues != 0 AND NOT prepared
    AND runs.profile = feedback.profile AND feedback.repo = runs.repo AND runs.pull = feedback.pull)
ORDER BY rowid;

-- name: EndFeedbackWait :execrows
UPDATE feedback SET waiting = false WHERE profile = ? AND repo = ? AND pull = ? AND item = ?;

-- name: PruneFeedback :execrows
DELETE FROM feedback WHERE NOT EXISTS (
    SELECT 1 FROM runs WHERE runs.pull != 0 AND runs.profile = feedback.profile AND feedback.repo = runs.repo AND runs.pull = feedback.pull);
