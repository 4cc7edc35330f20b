package sandbox

import (
	"cmp"
	"slices"
	"time"
)

const (
	interactionCommand      = 2
	interactionComponent    = 3
	interactionAutocomplete = 4
)

// interaction is a command that a person ran, or a button that they pressed.
type interaction struct {
	id, token string
	kind      int
	data      interactionData
	person    *user
	bot       *user
	channel   *channel
	pressed   *message // the message that holds the button
	created   time.Time

	answered bool
	original *message
	choices  []string // the values that complete an option
}

type interactionData struct {
	ID       string     `json:"id,omitempty"`
	Name     string     `json:"name,omitempty"`
	Type     int        `json:"type,omitempty"`
	GuildID  string     `json:"guild_id,omitempty"`
	Options  []argument `json:"options,omitempty"`
	TargetID string     `json:"target_id,omitempty"`
	Resolved *resolved  `json:"resolved,omitempty"`

	CustomID      string   `json:"custom_id,omitempty"`
	ComponentType int      `json:"component_type,omitempty"`
	Values        []string `json:"values,omitempty"`
}

type resolved struct {
	Messages map[string]*wireMessage `json:"messages,omitempty"`
	Users    map[string]wireUser     `json:"users,omitempty"`
	Roles    map[string]*role        `json:"roles,omitempty"`
	Channels map[string]wireChannel  `json:"channels,omitempty"`
}

type interactionRequest struct {
	Type      int             `json:"type"`
	ChannelID string          `json:"channel_id"`
	MessageID string          `json:"message_id"`
	Data      interactionData `json:"data"`
}

func (s *Server) createInteraction(c *call) (any, error) {
	var req interactionRequest
	if err := c.body.decode(&req); err != nil {
		return nil, err
	}
	_, err := s.interact(c.user, req)
	return nil, err
}

func (s *Server) interact(person *user, req interactionRequest) (*interaction, error) {
	ch, err := s.channelFor(person, req.ChannelID)
	if err != nil {
		return nil, err
	}
	in := &interaction{id: s.ids.next(), token: newToken(), kind: req.Type, person: person, channel: ch, created: time.Now()}
	switch {
	case ch.state.Archived:
		err = errArchived
	case ch.kind == channelForum:
		err = errNotText
	case req.Type == interactionCommand, req.Type == interactionAutocomplete:
		err = s.bindCommand(in, req.Data)
	case req.Type == interactionComponent:
		err = s.bindComponent(in, req)
	default:
		err = notAChoice("type", []int{interactionCommand, interactionComponent, interactionAutocomplete})
	}
	if err != nil {
		return nil, err
	}
	s.interactions.Add(in.token, in)
	s.multicast("INTERACTION_CREATE", 0, s.wireInteraction(in), func(u *user) bool { return u == in.bot })
	return in, nil
}

func (s *Server) bindCommand(in *interaction, given interactionData) error {
	offered := slices.DeleteFunc(s.commandsIn(in.channel.guildID()), func(cmd *command) bool {
		return given.ID != "" && cmd.ID != given.ID || in.channel.kind == channelDM && in.channel.members[cmd.ApplicationID] == nil
	})
	cmd, err := findCommand(offered, cmp.Or(given.Type, commandSlash), given.Name)
	if err != nil {
		return err
	}
	if err := checkArguments(given.Options, cmd.Options); err != nil {
		return err
	}
	found := &resolved{map[string]*wireMessage{}, map[string]wireUser{}, map[string]*role{}, map[string]wireChannel{}}
	s.resolve(found, append([]argument{{Value: given.TargetID}}, given.Options...))
	if cmd.Type == commandMessage {
		target, err := s.messageIn(in.channel, given.TargetID)
		if err != nil {
			return err
		}
		found.Messages[target.id] = target.wire(nil)
	}
	in.data = interactionData{
		ID: cmd.ID, Name: cmd.Name, Type: cmd.Type, GuildID: cmd.GuildID, Options: given.Options, TargetID: given.TargetID, Resolved: found,
	}
	in.bot, err = s.user(cmd.ApplicationID)
	return err
}

// resolve adds the users, roles and channels that arguments name.
func (s *Server) resolve(found *resolved, arguments []argument) {
	for _, arg := range arguments {
		id, _ := arg.Value.(string)
		if u, err := s.user(id); err == nil {
			found.Users[id] = u.wireUser
		} else if _, r, err := s.role(id); err == nil {
			found.Roles[id] = r
		} else if ch, err := s.channel(id); err == nil {
			found.Channels[id] = ch.wire(nil)
		}
		s.resolve(found, arg.Options)
	}
}

func (s *Server) bindComponent(in *interaction, req interactionRequest) error {
	m, err := s.message(req.MessageID)
	if err != nil || m.channel != in.channel || !m.visibleTo(in.person) {
		return errUnknownMessage
	}
	for _, c := range flattenRows(m.components) {
		if c.CustomID == req.Data.CustomID && c.CustomID != "" && !c.Disabled {
			in.pressed, in.data = m, interactionData{CustomID: c.CustomID, ComponentType: c.Type, Values: req.Data.Values}
			in.bot, err = s.user(m.application())
			return err
		}
	}
	return invalid("data", "COMPONENT_VALIDATION_FAILED", "The message has no such component, or it is disabled.")
}

type wireInteraction struct {
	ID             string            `json:"id"`
	ApplicationID  string            `json:"application_id"`
	Type           int               `json:"type"`
	Token          string            `json:"token"`
	Version        int               `json:"version"`
	Data           interactionData   `json:"data"`
	GuildID        string            `json:"guild_id,omitempty"`
	ChannelID      string            `json:"channel_id"`
	Channel        wireChannel       `json:"channel"`
	Member         *member           `json:"member,omitempty"`
	User           *wireUser         `json:"user,omitempty"`
	Message        *wireMessage      `json:"message,omitempty"`
	AppPermissions string            `json:"app_permissions"`
	Locale         string            `json:"locale"`
	Entitlements   [0]null           `json:"entitlements"`
	Owners         map[string]string `json:"authorizing_integration_owners"`
	SizeLimit      int               `json:"attachment_size_limit"`
}

func (s *Server) wireInteraction(in *interaction) wireInteraction {
	ch := in.channel
	w := wireInteraction{
		ID: in.id, ApplicationID: in.bot.ID, Type: in.kind, Token: in.token, Version: 1, Data: in.data,
		GuildID: ch.guildID(), ChannelID: ch.id, Channel: ch.wire(in.bot), Owners: in.owners(),
		AppPermissions: (botPermissions &^ ch.deniedToBots()).decimal(), Locale: "en-US", SizeLimit: maxFileBytes,
	}
	if m := ch.memberOf(in.person.ID); m == nil {
		w.User = &in.person.wireUser
	} else {
		w.Member = new(*m)
		w.Member.Permissions = everyonePermissions.decimal()
		if in.person == s.owner {
			w.Member.Permissions = (botPermissions | administrator).decimal()
		}
	}
	if in.pressed != nil {
		w.Message = in.pressed.wire(nil)
	}
	return w
}

func (in *interaction) owners() map[string]string {
	return map[string]string{"0": cmp.Or(in.channel.guildID(), "0")}
}

// wireInteractionMetadata names, in a response, the interaction that it answers.
type wireInteractionMetadata struct {
	ID        string            `json:"id"`
	Type      int               `json:"type"`
	Name      string            `json:"name,omitempty"`
	User      wireUser          `json:"user"`
	Owners    map[string]string `json:"authorizing_integration_owners"`
	PressedID string            `json:"interacted_message_id,omitempty"`
}

func (in *interaction) metadata() *wireInteractionMetadata {
	note := &wireInteractionMetadata{ID: in.id, Type: in.kind, Name: in.data.Name, User: in.person.wireUser, Owners: in.owners()}
	if in.pressed != nil {
		note.PressedID = in.pressed.id
	}
	return note
}
