package harness

import (
	"fmt"

	openai "github.com/sashabaranov/go-openai"
)

// DollarPrice is an AGENT_PRICE at which a thousand tokens of any kind cost a dollar.
const DollarPrice = "AGENT_PRICE=input=1000, output=1000"

// Using returns an Agent that replies as agent does, and reports so many tokens of input for each turn.
func Using(tokens int, agent Agent) Agent {
	return Reporting(fmt.Sprintf(`{"prompt_tokens": %d, "completion_tokens": 0}`, tokens), agent)
}

// Reporting returns an Agent that replies as agent does, and then sends a usage object, given as JSON.
func Reporting(usage string, agent Agent) Agent {
	return func(t Turn) string {
		t.Stream(agent(t), openai.FinishReasonStop)
		fmt.Fprintf(t.Response, "data: {\"choices\": [], \"usage\": %s}\n\ndata: [DONE]\n\n", usage)
		return Handled
	}
}
