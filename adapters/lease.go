package adapters

// A Lease lets one of an agent's processes run, and is how Postern governs the
// process while no turn is open. An agent takes one, from Turn.Lease, for each
// process that it starts.
type Lease struct {
	// Variable is the POSTERN_AGENT_KEY entry for the process's environment.
	Variable string
	// Revoked is closed when the process must end as soon as no turn is using it, as after a HALT.
	Revoked <-chan struct{}
	// Revoke closes Revoked. It is for Postern's own use.
	Revoke func()
	// Working reports that the process has begun to work between turns. Postern then
	// opens a turn for that work, or revokes the lease. In that turn it calls work's
	// Answer, with an empty Turn, which returns what the process has said once it
	// pauses. Working never blocks.
	Working func(work Agent)
	// Release must be called once the process has ended. It voids the key.
	Release func()
}
