# An ACP agent that shares no code with the SDK. The last word of a prompt says
# what it does. It appends all that it hears to "heard", and its id to "pids".
# Its argument, if any, is its capabilities.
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
done_for_now() { used "${1:-0}" ',"cost":{"amount":0.01,"currency":"USD"}'; }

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
	case $line in
	*' ping"'*) say po; say ng ;;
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
	result '{"stopReason":"'$reason'","usage":{"inputTokens":10,"outputTokens":2,"cachedReadTokens":5,"totalTokens":17}}'
}

while hear; do
	id=$(field id)
	case $(field method) in
	initialize) result '{"protocolVersion":1,"agentCapabilities":'"$capabilities"'}' ;;
	session/new)
		session=s$$
		if [ -e logged-out ]; then error -32000 "Authentication required"; else : >"$session"; result '{"sessionId":"'$session'"}'; fi ;;
	session/resume) session=$(field sessionId); if [ -e no-resume ]; then error -32603 "Not found"; else result '{}'; fi ;;
	session/load)
		session=$(field sessionId)
		if [ -e logged-out ]; then error -32000 "Authentication required"
		elif [ -e "$session" ]; then yes "$(say history)" | head -n 5000; result null
		else error -32002 "Resource not found"; fi ;;
	session/prompt) prompt ;;
	esac
done
