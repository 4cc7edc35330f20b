package test

import (
	"testing"

	"postern/internal/harness/assert"
)

func TestAnAgentThatHoldsTheOnlyProcessCanDeliberate(t *testing.T) {
	r := newShellRig(t)
	r.AddCouncil()
	r.Set("", "POSTERN_MAX_RUNNING=1", "DISCORD_ALLOWED_USERS=*")
	r.Set("council", "COUNCIL_CRITICS=kimmy")
	for _, name := range []string{"stella", "kimmy", "sage"} {
		r.Script(name, "mkdir ../alone || exit; rmdir ../alone; echo The word of "+name+".")
	}
	r.Script("bob", "")
	r.Start()
	assert.Contains(t, runAsBob(r, "echo 'Should we shard?' | postern deliberate"), "The word of sage.", "1 of 1")
}

func TestAnAgentThatHoldsTheOnlyProcessCanWaitForItsJob(t *testing.T) {
	r := newShellRig(t)
	r.Discord.AddChannel(r.Discord.Guild(), "reports")
	r.Set("", "POSTERN_MAX_RUNNING=1", "DISCORD_HOME_CHANNEL=reports")
	r.Write("profiles/bob/jobs/check.md", "---\nschedule: 0 0 29 2 *\ndeliver: discord\n---\nCheck the prices.\n")
	r.Script("bob", "")
	r.Start()
	script := `if [ -e waiting ]; then echo "Prices are flat." >&3; exit; fi; : >waiting; out=$(postern jobs run check --wait 2>&1); echo "$out" >printed`
	assert.Contains(t, runAsBob(r, script), "Prices are flat.")
}
