package discord

import (
	"slices"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func TestATeamsReadOnlyMembersAreNoOperators(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	developer := r.AddPerson("dev")
	r.JoinTeam(r.User("guest"), "read_only")
	r.JoinTeam(developer, "developer")
	r.start()
	r.awaitLive()
	equal(t, "owners", r.bots.Directory().Owners, []chat.ID{id(r.you.ID), id(developer.ID)})
}

func TestAnEntryPointCommandIsKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.AddEntryPoint(r.Bot())
	r.start()
	r.await("both commands to be registered", func() bool {
		return slices.ContainsFunc(r.Requests("PUT", "/applications/*/commands"), func(e sandbox.Exchange) bool {
			return strings.Contains(string(e.Response), `"halt"`) && strings.Contains(string(e.Response), `"handler":2`)
		})
	})
}
