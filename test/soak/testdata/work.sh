# Functions for the soak test's agents, scripts and runs.

note() { printf '%s\n' "$*" >>"$POSTERN_HOME/journal"; }

# linger starts a child that outlives its parent unless Postern kills it.
linger() {
	sleep 120 </dev/null >/dev/null 2>&1 &
	note pids $$ $!
}

# work waits for as long as the folder "hold" exists, and leaves its first argument there
# as a sign of that. Then it takes up to 0.4 seconds.
work() {
	while true 2>/dev/null >"$POSTERN_HOME/hold/$1"; do sleep 0.05; done
	sleep 0.$(($$ % 5))
}
