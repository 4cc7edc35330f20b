package discord

import (
	"net/http"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func TestHistoryKeepsWhatArrivedWhenALookupFails(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	staff := r.AddRole(r.Guild(), "staff")
	slow, quick := r.AddPerson("slow", staff), r.AddPerson("quick", staff)
	r.Post(quick, r.general, "one")
	r.Post(slow, r.general, "two")
	r.Post(quick, r.general, "three")
	r.Inject(sandbox.Fault{Path: "/guilds/*/members/" + slow.ID, Answer: sandbox.Status(http.StatusBadGateway)})
	got, err := r.bots.History(t.Context(), r.channel("general"), 0, 10)
	says(t, err, "502")
	var roles [][]chat.ID
	for _, m := range got {
		roles = append(roles, m.Author.Roles)
	}
	equal(t, "roles", roles, [][]chat.ID{{id(staff)}, nil, {id(staff)}})
}
