package discord

import (
	"maps"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
	"postern/internal/secret"
)

func TestOverwritesApplyInDiscordsOrder(t *testing.T) {
	const everyone, roleA, roleB, otherRole, bot = 1, 2, 3, 4, 5
	deny := func(id chat.ID) overwrite { return overwrite{ID: id, Deny: ViewChannel} }
	allow := func(id chat.ID) overwrite { return overwrite{ID: id, Allow: ViewChannel} }
	tests := []struct {
		name       string
		granted    Permissions
		overwrites []overwrite
		want       Permissions
	}{
		{"none", usedPermissions &^ ManageRoles, nil, ManageRoles},
		{"a private channel", usedPermissions, []overwrite{deny(everyone), allow(otherRole)}, ViewChannel},
		{"a role beats everyone", usedPermissions, []overwrite{allow(roleA), deny(everyone)}, 0},
		{"one role's yes beats another's no", usedPermissions, []overwrite{allow(roleA), deny(roleB)}, 0},
		{"the member beats a role", usedPermissions, []overwrite{deny(bot), allow(roleA)}, ViewChannel},
		{"a channel grants what the server does not", usedPermissions &^ ViewChannel, []overwrite{allow(bot)}, 0},
		{"an administrator", administrator, []overwrite{deny(bot)}, 0},
	}
	for _, tt := range tests {
		if got := (memberPermissions{everyone, bot, []chat.ID{roleA, roleB}, tt.granted}).lacks(tt.overwrites); got != tt.want {
			t.Errorf("%s: lacks %v, want %v", tt.name, got.Names(), tt.want.Names())
		}
	}
}

func TestAnInspectorOnlyReads(t *testing.T) {
	r := newRig(t)
	r.Deny(r.Guild(), sandbox.ManageRoles)
	r.Deny(r.general, sandbox.SendMessages)
	r.Hide(r.Channel("research"), r.Bot())
	s := NewInspector(r.config)
	defer s.Close()

	who, err := s.Identity(t.Context())
	if err != nil || !who.ReadsContent || !strings.HasSuffix(who.Invite, r.Bot().ID+"&scope=bot+applications.commands&permissions=310043069504") {
		t.Fatalf("got %+v, %v", who, err)
	}
	servers, err := s.Servers(t.Context())
	if err != nil || len(servers) != 1 || servers[0].Lacks != ManageRoles {
		t.Fatalf("got %+v, %v", servers, err)
	}
	channels, err := s.Channels(t.Context(), servers[0], who.Bot)
	got := map[string]Permissions{}
	for _, channel := range channels {
		got[channel.Name] = channel.Lacks &^ ManageRoles
	}
	if want := map[string]Permissions{"general": SendMessages, "ideas": 0}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if c := r.Counters(); c.Identifies != 0 {
		t.Errorf("it opened %d sessions", c.Identifies)
	}
}

func TestAnInspectorTellsABadTokenFromAnOutage(t *testing.T) {
	r := newRig(t)
	r.Inject(sandbox.Fault{Method: "GET", Path: "/applications/@me", Times: 1, Answer: sandbox.Status(502)})
	for i, token := range []string{r.Token(), "wrong", "two words"} {
		r.config.Token = secret.Value(token)
		s := NewInspector(r.config)
		if _, err := s.Identity(t.Context()); err == nil || IsBadToken(err) != (i > 0) {
			t.Errorf("token %d: got %v", i, err)
		}
		s.Close()
	}
}
