package cost

// A Source says where a cost comes from.
type Source string

// The sources, best first. Their spelling is stored.
const (
	Reported     Source = "reported"     // The provider or the agent gave it.
	Setting      Source = "setting"      // Tokens times AGENT_PRICE.
	Table        Source = "table"        // Tokens times the list price.
	Subscription Source = "subscription" // A login paid for it, so there are only tokens.
	Unknown      Source = "unknown"
)

// Priced reports whether a cost from this source is an amount of dollars.
func (s Source) Priced() bool { return s != Subscription && s != Unknown }
