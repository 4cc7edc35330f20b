package adapters

// A Lease lets one of an agent's processes run, and is how Postern governs the
// process while no turn is open. An agent takes one, from Turn.Lease, for each
// process that it starts, and may have to wait for it.
type Lease struct {
	// Environ has entries for the process's environment: its POSTERN_AGENT_KEY and,
	// if it is metered, the address and the key for its model.
	Environ []string
	// Tools, if set, are Postern's tools for the process. A call belongs to its open turn, or else to its last.
	Tools Tools
	// Revoked is closed when the process must end as soon as no turn is using it, as after a HALT.
	Revoked <-chan struct{}
	// Revoke closes Revoked. It is for Postern's own use.
	Revoke func()
	// Working reports that the process has begun to work between turns. Postern then
	// opens a turn for that work, or revokes the lease. In that turn it calls work's
	// Answer, with a Turn that has no lines, which returns what the process has said once it
	// pauses. Working never blocks.
	Working func(work Agent)
	// Idle, if set, reports that the process has nothing to do. Until Claim or Working
	// is called, Postern may revoke the lease to make room for another process.
	Idle func()
	// Claim, if set, takes an idle process for a turn. It reports false if the lease has been revoked.
	Claim func() bool
	// Release must be called once the process has ended. It voids the key, and lets another process start.
	Release func()
}
