package doctor

import "postern/internal/toolbox"

// checkTools suggests the tools for the agents whose settings have not decided on them.
func (e *examination) checkTools() (found Findings) {
	var undecided []string
	for _, p := range e.Settings.Routes() {
		if (p.Adapter == "acp" || p.Adapter == "openai") && p.Settings.Lookup(toolbox.KeyTools.Name).Text == "" {
			undecided = append(undecided, p.ID)
		}
	}
	if len(undecided) > 0 {
		found.warn("%s can only reply; set AGENT_TOOLS=all for the tools in docs/tools.md, or AGENT_TOOLS=none to keep it so", joinNames(undecided))
	}
	return found
}
