package chat

// A FollowUpMode says what becomes of a person's message to an agent that is at work
// in that channel. With the zero mode the message waits, and nothing shows that.
type FollowUpMode string

// The values of AGENT_FOLLOW_UP.
const (
	Steer     FollowUpMode = "steer"     // The running turn takes the message if it can. Otherwise as Queue.
	Queue     FollowUpMode = "queue"     // The message waits, and a button offers to interrupt.
	Interrupt FollowUpMode = "interrupt" // The running turn is stopped for the message.
)
