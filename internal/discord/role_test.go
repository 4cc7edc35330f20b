package discord

import (
	"slices"
	"testing"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func (r *rig) setPersonas(names ...string) {
	var all []Profile
	for _, name := range names {
		all = append(all, Profile{Persona: chat.Persona{Profile: name, Name: name}})
	}
	r.bots.SetProfiles(all)
}

func (r *rig) awaitRole(name string) string {
	r.t.Helper()
	r.await("the role "+name, func() bool { return r.Role(name) != "" && r.client.Directory().Roles[id(r.Role(name))] == name })
	return r.Role(name)
}

func TestEachPersonaGetsOneEmptyMentionableRole(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.AddRole(r.Guild(), "stella")
	before := len(r.Roles(r.Guild()))
	r.setPersonas("Stella", "Bob")
	r.start()
	bob := r.awaitRole("Bob")
	r.whileDown(func() { r.setPersonas("Stella", "Bob", "Kimmy") })
	kimmy := r.awaitRole("Kimmy")
	equal(t, "roles", r.Roles(r.Guild())[before:], []sandbox.Role{
		{ID: bob, Name: "Bob", Permissions: "0", Mentionable: true},
		{ID: kimmy, Name: "Kimmy", Permissions: "0", Mentionable: true},
	})
	d := r.client.Directory()
	equal(t, "directory", []any{d.Self, d.SelfRoles, d.Owners}, []any{id(r.Bot().ID), []chat.ID{id(r.Role("Postern"))}, []chat.ID{id(r.you.ID)}})
}

func TestARoleThatIsRenamedOrDeletedIsMadeAgain(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.setPersonas("Bob", "Stella", "Kimmy")
	r.awaitRole("Kimmy")
	r.DeleteRole(r.Role("Stella"))
	r.awaitRole("Stella")
	old := r.Role("Bob")
	r.Rename(old, "Robert")
	equal(t, "a new role", r.awaitRole("Bob") != old, true)
	equal(t, "the renamed role", r.awaitRole("Robert"), old)
}

func TestWithoutManageRolesThereIsOneWarning(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.Deny(r.Guild(), sandbox.ManageRoles)
	r.setPersonas("Bob", "Stella", "Kimmy")
	r.await("a warning", func() bool { return r.logs.count("grant the bot Manage Roles") > 0 })
	r.settle()
	equal(t, "403s", r.Counters().Forbidden, 1)

	r.Deny(r.Guild(), 0)
	r.Rename(r.Role("Postern"), "Gateway") // As a grant does, this updates the bot's role.
	r.awaitRole("Kimmy")
	equal(t, "warnings", r.logs.count("level=WARN"), 1)
	equal(t, "Bob too", slices.ContainsFunc(r.Roles(r.Guild()), func(role sandbox.Role) bool { return role.Name == "Bob" }), true)
}

func TestARetiredBotsRoleDoesNotStandForAPersona(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.AddBot("Stella")
	r.setPersonas("Stella")
	r.start()
	r.await("Postern's own role", func() bool {
		return slices.ContainsFunc(r.Roles(r.Guild()), func(role sandbox.Role) bool { return role.Name == "Stella" && role.Mentionable })
	})
}
