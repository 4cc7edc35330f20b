# An ACP agent whose every reply is different, and is noted in the journal with the tasks
# that it answers. With the argument "late" it goes on working after its reply.
. "$POSTERN_HOME/work.sh"
linger

result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
update() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":%s}}\n' "$1"; }
say() { update '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}'; }
tool() { update '{"sessionUpdate":"'"$1"'","toolCallId":"'"$reply"'","title":"Testing","status":"'"$2"'"}'; }

answer() {
	reply=Answer-$$-$id
	tasks=$(printf '%s\n' "$line" | grep -o 'to you: @[A-Za-z]* task [0-9]*?' | cut -d ' ' -f 4- | tr '\n' ' ')
	note reply "$reply" "$tasks"
	if [ "$1" != late ]; then
		tool tool_call in_progress
		work acp
		tool tool_call_update completed
	fi
	printf '%s\n' "$(say "$reply"; result '{"stopReason":"end_turn"}')"
}

# report waits for the test to see the reply, so that its work is not taken for part of that.
report() {
	until [ -e "$reply" ] || [ ! -e agent.sh ]; do sleep 0.05; done
	tool tool_call in_progress
	work late
	tool tool_call_update completed
	note late "Report-$$" "$tasks"
	say "Report-$$"
	update '{"sessionUpdate":"usage_update","used":0,"size":9000,"cost":{"amount":0.01,"currency":"USD"}}'
}

while IFS= read -r line; do
	id=${line#*'"id":'}
	id=${id%%[,\}]*}
	case $line in
	*'"method":"initialize"'*) result '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
	*'"method":"session/new"'*) result '{"sessionId":"s"}' ;;
	*'"method":"session/load"'*) result null ;;
	*'"method":"session/prompt"'*) answer "$1"; [ "$1" != late ] || report ;;
	esac
done
