#!/usr/bin/env bash
# Clones the repository, has a coding agent do the task, checks the result, and opens
# a draft pull request. For a review or a reply, it adds a commit to that pull request.
#
# It needs git, curl, jq and the agent on the PATH, and a GITHUB_TOKEN that may write
# contents and pull requests. Its arguments are the agent's command, which must read
# the task on standard input and never wait for permission:
#
#   PIPELINE_COMMAND=run-pipeline.sh claude -p --verbose --output-format stream-json --permission-mode acceptEdits --allowedTools Bash
#   PIPELINE_CHECK=make test
set -euo pipefail

pull=${PIPELINE_PULL_REQUEST:-}
check=${PIPELINE_CHECK:-}

# report tells Postern of the pull request, and gives it a line for the run's result.
report() {
	jq -n --arg pull "$pull" --arg summary "$1" '{pull_request: $pull, summary: $summary}' >"$PIPELINE_RESULT_FILE"
	echo "$1."
}

fail() {
	report "$1"
	exit 1
}

for program in git curl jq "${1:?name the agent after run-pipeline.sh in PIPELINE_COMMAND}"; do
	command -v "$program" >/dev/null || { echo "$program is not on the PATH. Install it." >&2 && exit 1; }
done
# The task is someone else's text, so neither the agent nor the check is handed the token.
token=${GITHUB_TOKEN:?set it in the .env of the profile}
unset GITHUB_TOKEN

# api calls GitHub at a path below the repository. Further arguments go to curl.
api() {
	local answer
	answer=$(curl --silent --show-error --fail-with-body --location --max-time 60 \
		--header @<(echo "Authorization: Bearer $token") "${@:2}" "${GITHUB_API_URL%/}/repos/$PIPELINE_REPO$1") ||
		{ echo "$answer" >&2 && return 1; }
	echo "$answer"
}

git_with_token() {
	GITHUB_TOKEN=$token GIT_TERMINAL_PROMPT=0 git -c core.hooksPath=/dev/null -c credential.helper= \
		-c 'credential.helper=!printf "username=x-access-token\npassword=%s\n" "$GITHUB_TOKEN" #' "$@"
}

# progress turns each of Claude Code's events into a line as it comes. Other output passes unchanged.
progress() {
	jq --unbuffered --raw-input --raw-output '
		def brief: tostring | gsub("\\s+"; " ") | .[:200];
		. as $line | (try fromjson catch null) as $event
		| if ($event | type) != "object" or ($event | has("session_id") | not) then $line
		elif $event.type == "result" then $event | select(.is_error) | "The agent stopped: \(.result // .subtype)"
		else $event.message.content?[]? |
			if .type == "text" and $event.type == "assistant" then .text
			elif .type == "tool_use" then "> \(.name) \(.input | .command // .file_path // .pattern // "" | brief)"
			elif .is_error then "  failed: \(.content | brief)"
			else empty end
		end'
}

prompt() {
	cat "$PIPELINE_TASK_FILE"
	[ -z "$check" ] || printf '\nThis command must pass when you are done: %s\n' "$check"
}

repo=$(api "") || fail "GitHub does not show $PIPELINE_REPO; check GITHUB_TOKEN"
remote=$(jq -r .clone_url <<<"$repo")
base=$(jq -r .default_branch <<<"$repo")
branch=${PIPELINE_BRANCH:-pipeline/run-$PIPELINE_RUN_ID-$(date +%s)}
# GitHub refuses a title of over 256 characters, and a task may be one long line.
title=$(sed -n '1s/^#* *//p' "$PIPELINE_TASK_FILE" | cut -d ' ' -f 1-16)
[ -n "$title" ] && [ "${#title}" -le 256 ] || title="Pipeline run $PIPELINE_RUN_ID"
[ -z "$pull" ] || title="Answer the feedback on #$pull"

echo "Cloning $PIPELINE_REPO"
git_with_token clone --quiet --depth 50 --branch="${PIPELINE_BRANCH:-$base}" -- "$remote" . || fail "The clone failed"
[ -n "$pull" ] || git switch --quiet --create "$branch"
start=$(git rev-parse HEAD)
git config user.name >/dev/null || git config user.name "Postern pipeline"
git config user.email >/dev/null || git config user.email "pipeline@postern.invalid"

echo "Running $1"
"$@" < <(prompt) | progress || fail "The agent failed"

git add --all
git diff --cached --quiet || git commit --quiet --message "$title" || fail "The commit failed"
commit=$(git rev-parse HEAD)
[ "$commit" != "$start" ] || fail "The agent changed nothing"

status=0 verdict="Nothing was tested, since PIPELINE_CHECK is not set"
if [ -n "$check" ]; then
	echo "Checking: $check"
	verdict="The check passed: $check"
	bash -o pipefail -c "$check" || { status=$? verdict="The check failed: $check"; }
fi

# Work that fails its check is pushed too, so that a reply can mend it.
echo "Pushing $branch"
git_with_token push --quiet -- "$remote" "$commit:refs/heads/$branch" || fail "The push failed"
if [ -z "$pull" ]; then
	body="From pipeline run $PIPELINE_RUN_ID.${PIPELINE_ISSUE:+ Closes #$PIPELINE_ISSUE.}"$'\n\n'$verdict
	pull=$(jq -n --arg title "$title" --arg body "$body" --arg head "$branch" --arg base "$base" '$ARGS.named + {draft: true}' |
		api /pulls --header 'Content-Type: application/json' --data-binary @- | jq -r .html_url) ||
		fail "GitHub opened no pull request; the work is on the branch $branch"
fi
report "$verdict"
exit "$status"
