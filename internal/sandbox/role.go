package sandbox

import (
	"cmp"
	"slices"
)

const maxRoles = 250

type role struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Permissions string     `json:"permissions"`
	Position    int        `json:"position"`
	Color       int        `json:"color"`
	Colors      roleColors `json:"colors"`
	Hoist       bool       `json:"hoist"`
	Managed     bool       `json:"managed"`
	Mentionable bool       `json:"mentionable"`
	Tags        *roleTags  `json:"tags,omitempty"`
	Flags       int        `json:"flags"`
	Icon        null       `json:"icon"`
	Emoji       null       `json:"unicode_emoji"`
}

type roleColors struct {
	Primary   int  `json:"primary_color"`
	Secondary null `json:"secondary_color"`
	Tertiary  null `json:"tertiary_color"`
}

type roleTags struct {
	BotID string `json:"bot_id"`
}

type roleEvent struct {
	GuildID string `json:"guild_id"`
	Role    *role  `json:"role,omitempty"`
	RoleID  string `json:"role_id,omitempty"`
}

func (s *Server) addRole(g *guild, r *role) *role {
	r.ID, r.Position = s.ids.next(), len(g.roles)
	g.roles = append(g.roles, r)
	if slices.Contains(s.guilds, g) { // A guild that is being built is announced whole.
		s.broadcast("GUILD_ROLE_CREATE", intentGuilds, nil, roleEvent{GuildID: g.id, Role: r})
	}
	return r
}

func (g *guild) role(id string) (*role, error) {
	return find(g.roles, errUnknownRole, func(r *role) bool { return r.ID == id })
}

// role finds a role in whichever guild has it.
func (s *Server) role(id string) (*guild, *role, error) {
	for _, g := range s.guilds {
		if r, err := g.role(id); err == nil {
			return g, r, nil
		}
	}
	return nil, nil, errUnknownRole
}

func (s *Server) listRoles(_ *call, g *guild) (any, error) {
	return g.roles, nil
}

func (s *Server) createRole(c *call, g *guild) (any, error) {
	var req struct {
		Name        string     `json:"name"`
		Permissions jsonID     `json:"permissions"`
		Color       int        `json:"color"`
		Colors      roleColors `json:"colors"`
		Hoist       bool       `json:"hoist"`
		Mentionable bool       `json:"mentionable"`
	}
	err := c.body.decode(&req)
	if err := cmp.Or(err, checkText("name", req.Name, 0, 100)); err != nil {
		return nil, err
	}
	if c.user.Bot && g.denied&ManageRoles != 0 {
		return nil, errNoPermission
	}
	if len(g.roles) >= maxRoles {
		return nil, errTooManyRoles
	}
	color := cmp.Or(req.Colors.Primary, req.Color)
	return s.addRole(g, &role{
		Name:        cmp.Or(req.Name, "new role"),
		Permissions: cmp.Or(string(req.Permissions), everyonePermissions.decimal()),
		Color:       color, Colors: roleColors{Primary: color}, Hoist: req.Hoist, Mentionable: req.Mentionable,
	}), nil
}
