package discord

import (
	"testing"
	"time"

	"postern/internal/chat"
)

func TestAMembersPermissionsFollowDiscordsOrder(t *testing.T) {
	const (
		everyone, staff, muted, admins = 1, 2, 3, 4
		owner, user, room              = 10, 11, 20
		usual                          = ViewChannel | ReadHistory | SendMessages
	)
	private := overwrite{ID: everyone, Deny: ViewChannel}
	for name, c := range map[string]struct {
		user       chat.ID
		member     member
		overwrites []overwrite
		want       Permissions
	}{
		"an open channel":       {user, member{}, nil, usual},
		"a private channel":     {user, member{}, []overwrite{private}, 0},
		"a role that is let in": {user, member{Roles: []chat.ID{staff}}, []overwrite{private, {ID: staff, Allow: ViewChannel}}, usual | AddReactions},
		"one role allows and one denies": {
			user, member{Roles: []chat.ID{staff, muted}}, []overwrite{{ID: staff, Allow: SendMessages}, {ID: muted, Deny: SendMessages}}, usual | AddReactions,
		},
		"a member who is shut out": {user, member{Roles: []chat.ID{staff}}, []overwrite{{ID: user, Deny: ViewChannel}, {ID: staff, Allow: ViewChannel}}, 0},
		"an administrator":         {user, member{Roles: []chat.ID{admins}}, []overwrite{private}, allPermissions},
		"the owner":                {owner, member{}, []overwrite{private}, allPermissions},
		"a time-out":               {user, member{TimedOutUntil: time.Now().Add(time.Hour)}, nil, ViewChannel | ReadHistory},
		"a time-out that is over":  {user, member{TimedOutUntil: time.Now().Add(-time.Hour)}, nil, usual},
	} {
		server := guild{
			owner: owner, overwrites: map[chat.ID][]overwrite{room: c.overwrites},
			roles: map[chat.ID]role{everyone: {Permissions: usual}, staff: {Permissions: AddReactions}, admins: {Permissions: administrator}},
		}
		for _, in := range []chat.Channel{{ID: room, Guild: everyone}, {ID: 21, Guild: everyone, Parent: room}} {
			if got := server.permissionsOf(c.user, c.member, in); got != c.want {
				t.Errorf("%s, in %d: got %b, want %b", name, in.ID, got, c.want)
			}
		}
	}
}

func TestRightsDependOnTheKindOfChannel(t *testing.T) {
	const held = ViewChannel | SendMessages | AttachFiles | AddReactions
	for in, want := range map[chat.Channel]chat.Rights{
		{ID: 1}:              chat.MayView | chat.MayPost | chat.MayAttach,
		{ID: 1, Forum: true}: chat.MayView | chat.MayPost | chat.MayAttach | chat.MayOpenThreads,
		{ID: 2, Parent: 1}:   chat.MayView,
	} {
		if got := held.rightsIn(in); got != want {
			t.Errorf("in %+v: got %b, want %b", in, got, want)
		}
	}
}
