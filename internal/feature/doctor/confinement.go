package doctor

import (
	"os"
	"slices"

	"postern/internal/confine"
	"postern/internal/proc"
)

// checkConfinement says whose programs are confined, and why the others' are not.
func (e *examination) checkConfinement() (found Findings) {
	for _, warning := range confine.Warnings(e.Settings) {
		found.warn("%s", warning)
	}
	var confined, open []string
	for _, p := range e.Settings.Routes() {
		if !confine.RunsPrograms(p) {
			continue
		}
		policy := confine.PolicyOf(p)
		if policy == nil {
			open = append(open, p.ID)
			continue
		}
		// The check of its agent tries its own program, if it has one.
		if err := policy.Check(proc.Command{Args: []string{os.DevNull}, Dir: p.Dir, Environ: p.Environ}); err != nil {
			found.fail("%s: %v", p.ID, err)
		} else if bound, _ := policy.Bound(); bound != nil {
			confined = append(confined, p.ID)
		}
	}
	// The gateway may run where this command does not, such as under systemd.
	if len(confined) > 0 && !slices.ContainsFunc(e.gateway.Warnings, confine.IsUnavailable) {
		found.ok("the programs of %s run confined", joinNames(confined))
	}
	if len(open) > 0 {
		found.warn("the programs of %s can read and change all of the home; set AGENT_CONFINE=auto, as docs/security.md explains", joinNames(open))
	}
	for i := range found {
		found[i].cause = found[i].Text // So that the gateway's same warning is not repeated.
	}
	return found
}
