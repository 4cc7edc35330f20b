package secret

// AgentKeyVariable is the variable in which a child process gets its agent key.
const AgentKeyVariable = "POSTERN_AGENT_KEY"

// NoAgentKey is for a process that works in no chain, such as a health check. It
// was never issued, so it marks the process as an agent's and lets it do nothing.
const NoAgentKey Value = AgentKeyPrefix + "none"

// AgentKeyEntry returns the entry for a key in a child's environment.
func AgentKeyEntry(key Value) string { return AgentKeyVariable + "=" + key.Reveal() }
