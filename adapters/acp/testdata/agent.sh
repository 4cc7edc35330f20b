# An ACP agent that shares no code with the SDK. The last word of a prompt says
# what it does. It appends all that it hears to "heard", and its id to "pids".
# Its argument, if any, is its capabilities. NAME is its name, and SETTINGS are more
# fields for a session. With STEERS=true it can be steered. To "obey" is to run the file "orders".
capabilities=${1:-'{"loadSession":true}'}
echo $$ >>pids
echo "A banner, which is no message."

result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
error() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$1" "$2"; }
update() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"%s","update":%s}}\n' "$session" "$1"; }
say() { update '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}'; }
hear() { IFS= read -r line && printf '%s\n' "$line" >>heard; }
field() { printf '%s\n' "$line" | grep -o "\"$1\":[^,}]*" | head -n 1 | cut -d: -f2 | tr -d '"'; }

tool() { update '{"sessionUpdate":"'"$1"'","toolCallId":"4","title":"Running the tests","status":"'"$2"'"}'; }
used() { update '{"sessionUpdate":"usage_update","used":'"$1"',"size":9000'"$2"'}'; }
spent() { used "$1" ',"cost":{"amount":'"$2"',"currency":"'"${3:-USD}"'"}'; }
done_for_now() { spent "${1:-0}" 0.01; }
# call is a model call that reads so many tokens, writes 50 and runs a tool.
call() { used "$1"; tool tool_call pending; used $(($1 + 50)); tool tool_call_update completed; }

# steered waits for a message in mid-turn, and answers with an outcome.
steered() { hear; printf '{"jsonrpc":"2.0","id":%s,"result":{"outcome":"%s"}}\n' "$(field id)" "${1:-injected}"; }
await() { until [ -e "$1" ]; do sleep 0.02; done; }
step() { printf '{"content":"%s","priority":"medium","status":"%s"}' "$1" "$2"; }
plan() { update '{"sessionUpdate":"plan","entries":['"$1"']}'; }

# watch does, between turns, whatever a test puts in the file "next".
watch() { while :; do if [ -e next ]; then mv next doing; . ./doing; fi; sleep 0.02; done; }

ask() {
	request_permission
	while hear && [ "$(field id)" != ask ]; do :; done
}

request_permission() {
	update '{"sessionUpdate":"tool_call","toolCallId":"1","title":"Clean the build","rawInput":{"command":"rm -r \"build\" '"$KEY"'"}}'
	printf '{"jsonrpc":"2.0","id":"ask","method":"session/request_permission","params":{"sessionId":"%s","toolCall":{"toolCallId":"1"},"options":[%s,%s,%s]}}\n' "$session" \
		'{"optionId":"yes","name":"Allow","kind":"allow_once"}' \
		'{"optionId":"never","name":"Never","kind":"reject_always"}' \
		'{"optionId":"no","name":"Deny","kind":"reject_once"}'
}

prompt() {
	reason=end_turn
	usage='{"inputTokens":10,"outputTokens":2,"cachedReadTokens":5,"totalTokens":17}'
	# The warning of a turn that runs again follows the last word.
	case $line in *'): You began on this'*) line=${line%%'\nPostern (the gateway): You began'*}'"' ;; esac
	case $line in
	*' ping"'*) say po; say ng ;;
	*' obey"'*) . ./orders ;;
	*' ask"'*) ask; say "I was told $(field optionId)." ;;
	*' ask-and-end"'*) ask ;;
	*' ask-and-cancel"'*) ask; reason=cancelled ;;
	*' watch"'*) watch & echo $! >>pids; say Watching. ;;
	*' plead"'*)
		options=$(for n in 1 2 3 4 5; do printf '{"optionId":"%s","name":"Way %s","kind":"allow_once"},' $n $n; done)
		printf '{"jsonrpc":"2.0","id":"plead","method":"session/request_permission","params":{"sessionId":"%s","toolCall":%s,"options":[%s]}}\n' "$session" \
			'{"toolCallId":"3","title":"echo done\nrm \u202enotes"}' "$options"'{"optionId":"no","name":"Deny","kind":"reject_once"}'
		hear; say "I was told $(field optionId)." ;;
	*' work"'*)
		say "Looking."
		update '{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Hm."}}'
		update '{"sessionUpdate":"of_a_future_kind"}'
		update '{"sessionUpdate":"tool_call","toolCallId":"2","title":"Reading notes"}'
		until [ -e finish ]; do sleep 0.02; done
		say "Done." ;;
	*' shrug"'*) say "No"; update '{"sessionUpdate":"tool_call","toolCallId":"2","title":"Looking"}'; say NO_; say REPLY ;;
	*' pass"'*) update '{"sessionUpdate":"tool_call","toolCallId":"2","title":"Looking"}'; say NO_; say REPLY ;;
	*' grumble"'*)
		warning="No metadata, with $KEY"
		if grep -q '"notices":{}' heard; then update '{"sessionUpdate":"notice","severity":"warning","title":"'"$warning"'"}'; else say "$warning"; fi
		say Fine. ;;
	*' stumble"'*)
		update '{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}'
		say "No credit, with $KEY" ;;
	*' attach"'*) echo figures >"$POSTERN_OUTBOX/report.txt"; say "Attached." ;;
	*' chatter"'*) yes "$(say x)" | head -n 5000 ;;
	*' flood"'*) yes "$(say "$(printf %050000d 0)")" ;;
	*' linger"'*) trap '' TERM; setsid sleep 600 & echo $! >>pids; : >began; wait ;;
	*' tire"'*) say "So far"; reason=max_tokens ;;
	*' refuse"'*) reason=refusal ;;
	*' fail"'*) used 700; say Overloaded; error -32603 "Overloaded, with $KEY"; return ;;
	*' crash"'*) echo "Out of memory, with $KEY" >&2; exit 3 ;;
	esac
	result '{"stopReason":"'$reason'","usage":'"$usage"'}'
}

while hear; do
	id=$(field id)
	case $(field method) in
	initialize) result '{"protocolVersion":1,"agentInfo":{"name":"'"${NAME:-sh}"'","version":"1"},"agentCapabilities":'"$capabilities"',"_meta":{"steering":{"supported":'"${STEERS:-false}"'}}}' ;;
	session/new)
		session=s$$
		if [ -e slow-start ]; then await go; fi
		if [ -e logged-out ]; then error -32000 "Authentication required"; else : >"$session"; result '{"sessionId":"'$session'"'"$SETTINGS"'}'; fi
		update '{"sessionUpdate":"available_commands_update","availableCommands":[{"name":"review","description":""},{"name":"deploy","description":""}]}' ;;
	session/set_*) if [ -e no-options ]; then error -32602 "Not offered"; else result '{}'; fi ;;
	_session/steering) result '{"outcome":"promptRequired"}' ;;
	session/resume) session=$(field sessionId); if [ -e no-resume ]; then error -32603 "Not found"; else result '{}'; fi ;;
	session/load)
		session=$(field sessionId)
		if [ -e logged-out ]; then error -32000 "Authentication required"
		elif [ -e "$session" ]; then yes "$(say history)" | head -n 5000; if [ -n "$SETTINGS" ]; then result "{${SETTINGS#,}}"; else result null; fi
		else error -32002 "Resource not found"; fi ;;
	session/prompt) prompt ;;
	esac
done
