package record

// An AlertState is what alerts keep across restarts.
type AlertState struct {
	Policy Policy // As operators last heard of it. Nil before the first start.
	Unsent []UnsentAlert
}

// A Policy has the value of each limit and policy, by profile and then by key.
// The root's are under "". It holds no secret.
type Policy map[string]map[string]string

// An UnsentAlert is a message to the operators that has yet to reach the outbox.
type UnsentAlert struct {
	To    []string `json:"to"` // The targets that it has yet to go to.
	Lines []string `json:"lines"`
}
