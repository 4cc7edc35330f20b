package sandbox

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mentionPattern also matches inside code. Discord does not document whether
// a mention in code pings, so a careful bot must assume that it does.
var mentionPattern = regexp.MustCompile(`<@([!&]?)(\d+)>`)

var mentionKinds = []string{"users", "roles", "everyone"}

// pings is whom a message notifies.
type pings struct {
	users    []wireUser
	roles    []string
	everyone bool
}

type allowedMentions struct {
	Parse       []string `json:"parse"`
	Users       []jsonID `json:"users"`
	Roles       []jsonID `json:"roles"`
	RepliedUser bool     `json:"replied_user"`
}

func (a *allowedMentions) check() error {
	if a == nil {
		return nil
	}
	for i, kind := range a.Parse {
		if !slices.Contains(mentionKinds, kind) {
			return notAChoice("allowed_mentions.parse."+strconv.Itoa(i), mentionKinds)
		}
		if kind == "users" && len(a.Users) > 0 || kind == "roles" && len(a.Roles) > 0 {
			return invalid("allowed_mentions", "MESSAGE_ALLOWED_MENTIONS_PARSE_EXCLUSIVE",
				`parse:["`+kind+`"] and `+kind+`: [ids...] are mutually exclusive.`)
		}
	}
	return cmp.Or(checkCount("allowed_mentions.users", len(a.Users), 0, 100), checkCount("allowed_mentions.roles", len(a.Roles), 0, 100))
}

func (a *allowedMentions) permits(kind string, listed []jsonID, id string) bool {
	return slices.Contains(a.Parse, kind) || slices.Contains(listed, jsonID(id))
}

// defaultMentions applies to a request without allowed_mentions, an edit too.
func (by sender) defaultMentions() *allowedMentions {
	if by.asMember() {
		return &allowedMentions{Parse: mentionKinds, RepliedUser: true}
	}
	return &allowedMentions{Parse: []string{"users"}}
}

func (s *Server) resolvePings(m *message, content string, allowed *allowedMentions) pings {
	if allowed == nil {
		allowed = m.defaultMentions()
	}
	g := m.channel.guild
	mayPingEveryone := g != nil && (m.user == nil || m.channel.allows(m.user, MentionEveryone))
	var p pings
	for _, match := range mentionPattern.FindAllStringSubmatch(content, -1) {
		id, isRole := match[2], match[1] == "&"
		if isRole && g != nil && allowed.permits("roles", allowed.Roles, id) {
			p.addRole(g, id, mayPingEveryone)
		} else if u, err := s.user(id); err == nil && !isRole && allowed.permits("users", allowed.Users, id) {
			p.addUser(u)
		}
	}
	if allowed.RepliedUser && m.repliesTo != nil && m.repliesTo.user != nil {
		p.addUser(m.repliesTo.user)
	}
	p.everyone = mayPingEveryone && slices.Contains(allowed.Parse, "everyone") &&
		(strings.Contains(content, "@everyone") || strings.Contains(content, "@here"))
	return p
}

func (p *pings) addUser(u *user) {
	if !slices.Contains(p.users, u.wireUser) {
		p.users = append(p.users, u.wireUser)
	}
}

// addRole pings a role that is not mentionable only if the sender may mention everyone.
func (p *pings) addRole(g *guild, id string, mayPingEveryone bool) {
	if r, err := g.role(id); err == nil && (r.Mentionable || mayPingEveryone) && !slices.Contains(p.roles, id) {
		p.roles = append(p.roles, id)
	}
}
