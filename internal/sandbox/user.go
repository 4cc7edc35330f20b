package sandbox

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strconv"
)

// wireUser is a user, or the author of a webhook's message.
type wireUser struct {
	ID            string `json:"id"`
	Username      string `json:"username"`
	Discriminator string `json:"discriminator"`
	Bot           bool   `json:"bot,omitempty"`
	Avatar        null   `json:"avatar"`
	GlobalName    null   `json:"global_name"`
	PrimaryGuild  null   `json:"primary_guild"`
	Flags         int    `json:"flags"`
	PublicFlags   int    `json:"public_flags"`
}

// user is a person or a bot. A bot is also its application, under one ID.
type user struct {
	wireUser
	token        string
	revoked      bool
	readsContent bool                  // the Message Content intent is enabled
	commands     map[string][]*command // by guild ID; "" holds the global ones
	ephemeral    []*message
	identifies   window // against the daily budget
}

func (s *Server) addUser(name string, bot bool) *user {
	id := s.ids.next()
	u := &user{
		wireUser:     wireUser{ID: id, Username: name, Discriminator: "0", Bot: bot},
		token:        base64.RawURLEncoding.EncodeToString([]byte(id)) + ".sandbx." + rand.Text(),
		readsContent: true,
		commands:     map[string][]*command{},
	}
	s.users = append(s.users, u)
	for _, g := range s.guilds {
		s.join(g, u)
	}
	return u
}

// find returns the first item that matches, or else the error missing.
func find[T any](items []*T, missing error, match func(*T) bool) (*T, error) {
	for _, item := range items {
		if match(item) {
			return item, nil
		}
	}
	return nil, missing
}

func (s *Server) user(id string) (*user, error) {
	return find(s.users, errUnknownUser, func(u *user) bool { return u.ID == id })
}

func (s *Server) userByToken(token string) *user {
	u, _ := find(s.users, nil, func(u *user) bool { return u.token == token && !u.revoked })
	return u
}

type wireSelf struct {
	wireUser
	MFAEnabled bool   `json:"mfa_enabled"`
	Locale     string `json:"locale"`
}

func (u *user) self() wireSelf { return wireSelf{wireUser: u.wireUser, Locale: "en-US"} }

func (s *Server) getSelf(c *call) (any, error) { return c.user.self(), nil }

func (u *user) applicationFlags() int {
	const messageContentLimited = 1 << 19
	if u.readsContent {
		return messageContentLimited
	}
	return 0
}

type wireApplication struct {
	ID                string    `json:"id"`
	Name              string    `json:"name"`
	Description       string    `json:"description"`
	Bot               wireUser  `json:"bot"`
	Owner             wireUser  `json:"owner"`
	Flags             int       `json:"flags"`
	FlagsNew          string    `json:"flags_new"`
	Guilds            int       `json:"approximate_guild_count"`
	Installs          int       `json:"approximate_user_install_count"`
	Authorizations    int       `json:"approximate_user_authorization_count"`
	ContentFilter     int       `json:"explicit_content_filter"`
	Public            bool      `json:"bot_public"`
	RequiresCodeGrant bool      `json:"bot_require_code_grant"`
	VerifyKey         string    `json:"verify_key"`
	RPCOrigins        [0]string `json:"rpc_origins"`
	RedirectURIs      [0]string `json:"redirect_uris"`
	Scopes            [0]string `json:"eligible_oauth2_scopes"`
	Icon              null      `json:"icon"`
	Type              null      `json:"type"`
	Team              *team     `json:"team"`
	InteractionsURL   null      `json:"interactions_endpoint_url"`
	RoleConnectionURL null      `json:"role_connections_verification_url"`
}

func (s *Server) getApplication(c *call) (any, error) {
	flags := c.user.applicationFlags()
	return wireApplication{
		ID: c.user.ID, Name: c.user.Username, Bot: c.user.wireUser, Owner: s.owner.wireUser,
		Flags: flags, FlagsNew: strconv.Itoa(flags), Guilds: len(s.guilds), Team: s.team,
	}, nil
}

// servePeople tells the page whom it can act as.
func (s *Server) servePeople(w http.ResponseWriter, _ *http.Request) {
	type person struct {
		ID       string `json:"id"`
		Username string `json:"username"`
		Token    string `json:"token"`
	}
	var people []person
	s.mu.Lock()
	for _, u := range s.users {
		if !u.Bot {
			people = append(people, person{u.ID, u.Username, u.token})
		}
	}
	s.mu.Unlock()
	w.Header().Set("Cache-Control", "no-store")
	jsonResponse(http.StatusOK, people).write(w)
}
