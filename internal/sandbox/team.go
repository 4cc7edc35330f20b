package sandbox

type team struct {
	ID      string       `json:"id"`
	Name    string       `json:"name"`
	OwnerID string       `json:"owner_user_id"`
	Members []teamMember `json:"members"`
	Icon    null         `json:"icon"`
}

type teamMember struct {
	User        wireUser  `json:"user"`
	TeamID      string    `json:"team_id"`
	State       int       `json:"membership_state"`
	Role        string    `json:"role"`
	Permissions [1]string `json:"permissions"`
}

// JoinTeam adds a person to the team of "you", which from then on owns every
// application. The role is "admin", "developer" or "read_only".
func (s *Server) JoinTeam(person User, role string) {
	const accepted = 2
	s.mu.Lock()
	defer s.unlockAndNotify()
	join := func(u *user, role string) {
		s.team.Members = append(s.team.Members, teamMember{u.wireUser, s.team.ID, accepted, role, [1]string{"*"}})
	}
	if s.team == nil {
		s.team = &team{ID: s.ids.next(), Name: "Sandbox", OwnerID: s.owner.ID}
		join(s.owner, "admin")
	}
	join(must(s.user(person.ID)), role)
}
