package doctor

// checkFollowUps suggests steering for the ACP agents whose settings have not decided on it.
func (e *examination) checkFollowUps() (found Findings) {
	var undecided []string
	for _, p := range e.Settings.Profiles {
		if p.Adapter == "acp" && p.FollowUpMode == "" {
			undecided = append(undecided, p.ID)
		}
	}
	if len(undecided) > 0 {
		found.warn("%s cannot be corrected in mid-turn; set AGENT_FOLLOW_UP=steer, or AGENT_FOLLOW_UP=queue to keep it so", joinNames(undecided))
	}
	return found
}
