package discord

import (
	"slices"

	"postern/internal/chat"
)

// Permissions is a set of Discord's permission bits.
type Permissions uint64

// The permissions that Postern uses.
const (
	AddReactions   Permissions = 1 << 6
	ViewChannel    Permissions = 1 << 10
	SendMessages   Permissions = 1 << 11
	EmbedLinks     Permissions = 1 << 14
	AttachFiles    Permissions = 1 << 15
	ReadHistory    Permissions = 1 << 16
	ManageRoles    Permissions = 1 << 28
	ManageWebhooks Permissions = 1 << 29
	CreateThreads  Permissions = 1 << 35
	SendInThreads  Permissions = 1 << 38

	administrator Permissions = 1 << 3
	manageThreads Permissions = 1 << 34

	allPermissions = ^Permissions(0)

	usedPermissions = AddReactions | ViewChannel | SendMessages | EmbedLinks | AttachFiles | ReadHistory |
		ManageRoles | ManageWebhooks | CreateThreads | SendInThreads
)

var permissionNames = map[Permissions]string{
	AddReactions: "Add Reactions", ViewChannel: "View Channel", SendMessages: "Send Messages",
	EmbedLinks: "Embed Links", AttachFiles: "Attach Files", ReadHistory: "Read Message History",
	ManageRoles: "Manage Roles", ManageWebhooks: "Manage Webhooks",
	CreateThreads: "Create Public Threads", SendInThreads: "Send Messages in Threads",
}

// Names returns what Discord's settings call the permissions that Postern uses.
func (p Permissions) Names() []string {
	var names []string
	for bit := Permissions(1); bit != 0; bit <<= 1 {
		if p&usedPermissions&bit != 0 {
			names = append(names, permissionNames[bit])
		}
	}
	return names
}

// An overwrite changes what a role or a member may do in one channel.
type overwrite struct {
	ID    chat.ID     `json:"id"`
	Allow Permissions `json:"allow,string"`
	Deny  Permissions `json:"deny,string"`
}

// memberPermissions is what a member's roles grant in a server, before any channel's overwrites.
type memberPermissions struct {
	guild, user chat.ID
	roles       []chat.ID
	granted     Permissions
}

// lacks returns which of the permissions in use the member does not have under a channel's overwrites.
func (s memberPermissions) lacks(overwrites []overwrite) Permissions {
	return usedPermissions &^ s.under(overwrites)
}

// under returns the member's permissions under a channel's overwrites. They apply in
// Discord's order: that of @everyone, whose id is the server's, then those of all
// the member's roles as one, and last the member's own.
func (s memberPermissions) under(overwrites []overwrite) Permissions {
	if s.granted&administrator != 0 {
		return allPermissions
	}
	held := s.granted
	for _, tier := range [][]chat.ID{{s.guild}, s.roles, {s.user}} {
		var allow, deny Permissions
		for _, o := range overwrites {
			if slices.Contains(tier, o.ID) {
				allow, deny = allow|o.Allow, deny|o.Deny
			}
		}
		held = held&^deny | allow
	}
	return held
}
