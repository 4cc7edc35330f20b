-- name: AddLabelEvent :execrows
INSERT INTO labellings (turn, "key", profile, repo, issue, digest, event, at, login, state, brief, comments)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: LabelEventsOfIssue :many
SELECT turn, digest, event, at, state FROM labellings WHERE profile = ? AND repo = ? AND issue = ? ORDER BY at DESC, rowid DESC;

-- name: MergeLabelEvent :exec
UPDATE labellings SET digest = ?, event = ? WHERE turn = ?;

-- name: WaitingLabelEvents :many
SELECT turn, "key", profile, repo, issue, login, state FROM labellings WHERE state IN ('heard', 'allowed') ORDER BY at, rowid;

-- name: SetLabelState :execrows
UPDATE labellings SET state = ? WHERE turn = ?;

-- name: LabelledIssue :one
SELECT brief, comments FROM labellings WHERE turn = ?;

-- name: PrunableLabelEvents :many
SELECT turn FROM labellings WHERE labellings.at < ? AND state NOT IN ('heard', 'allowed')
AND (brief != '' OR rowid NOT IN (SELECT max(rowid) FROM labellings GROUP BY profile, repo, issue));

-- name: DeleteSupersededLabelEvent :exec
DELETE FROM labellings WHERE labellings.turn = ? AND EXISTS (SELECT 1 FROM labellings AS later
    WHERE later.profile = labellings.profile AND later.repo = labellings.repo AND later.issue = labellings.issue AND later.rowid > labellings.rowid);

-- name: ClearLabelledIssueText :execrows
UPDATE labellings SET brief = '' WHERE turn = ?;

-- name: PollCutoff :one
SELECT at FROM first_polls WHERE profile = ? AND repo = ? AND label = ?;

-- name: SetPollCutoff :execrows
INSERT OR REPLACE INTO first_polls (profile, repo, label, at) VALUES (?, ?, ?, ?);
