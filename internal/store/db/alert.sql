-- name: PutAlertState :exec
INSERT OR REPLACE INTO alert_state (id, policy, unsent) VALUES (1, ?, ?);

-- name: AlertState :one
SELECT policy, unsent FROM alert_state WHERE id = 1;
