package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	commandSlash      = 1
	commandUser       = 2
	commandMessage    = 3
	commandEntryPoint = 4

	optionSubcommand = 1
	optionGroup      = 2
	optionLast       = 11
)

var commandName = regexp.MustCompile(`^[-_'\p{L}\p{N}\p{Devanagari}\p{Thai}]+$`)

type command struct {
	ID            string          `json:"id"`
	ApplicationID string          `json:"application_id"`
	GuildID       string          `json:"guild_id,omitempty"`
	Version       string          `json:"version"`
	Type          int             `json:"type"`
	Name          string          `json:"name"`
	Description   string          `json:"description"`
	Options       []commandOption `json:"options,omitempty"`
	Permissions   *jsonID         `json:"default_member_permissions"`
	Handler       int             `json:"handler,omitempty"` // of an entry point
	Contexts      []int           `json:"contexts,omitempty"`
}

type commandOption struct {
	Type         int               `json:"type"`
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Required     bool              `json:"required,omitempty"`
	Autocomplete bool              `json:"autocomplete,omitempty"`
	Choices      []json.RawMessage `json:"choices,omitempty"`
	Options      []commandOption   `json:"options,omitempty"`
}

func (o commandOption) isSubcommandOrGroup() bool {
	return o.Type == optionSubcommand || o.Type == optionGroup
}

func (cmd *command) check(at string) error {
	switch cmd.Type {
	case commandSlash, commandEntryPoint:
		return checkSlash(at, cmd.Name, cmd.Description, cmd.Options)
	case commandUser, commandMessage:
		return cmp.Or(checkText(at+"name", cmd.Name, 1, 32), checkText(at+"description", cmd.Description, 0, 0),
			checkCount(at+"options", len(cmd.Options), 0, 0))
	default:
		return notAChoice(at+"type", []int{commandSlash, commandUser, commandMessage})
	}
}

// checkSlash checks a slash command, or one of its options.
func checkSlash(at, name, description string, options []commandOption) error {
	if !commandName.MatchString(name) || utf8.RuneCountInString(name) > 32 || name != strings.ToLower(name) {
		return invalid(at+"name", "APPLICATION_COMMAND_INVALID_NAME", "Command name is invalid")
	}
	err := cmp.Or(checkText(at+"description", description, 1, 100), checkCount(at+"options", len(options), 0, 25))
	for i, o := range options {
		at := fmt.Sprintf("%soptions.%d.", at, i)
		switch {
		case o.Type < optionSubcommand || o.Type > optionLast:
			return notAChoice(at+"type", "1 to 11")
		case o.Required && i > 0 && !options[i-1].Required:
			return invalid(at, "APPLICATION_COMMAND_OPTIONS_REQUIRED_INVALID", "Required options must be placed before non-required options")
		}
		err = cmp.Or(err, checkCount(at+"choices", len(o.Choices), 0, 25), checkSlash(at, o.Name, o.Description, o.Options))
	}
	return err
}

// commandScope returns the guild whose commands a call means, or "" for the global ones.
func (s *Server) commandScope(c *call) (string, error) {
	guildID := c.PathValue("guild")
	if _, err := s.guild(guildID); c.PathValue("application") != c.user.ID || guildID != "" && err != nil {
		return "", errNoAccess
	}
	return guildID, nil
}

func (s *Server) listCommands(c *call) (any, error) {
	scope, err := s.commandScope(c)
	return list(c.user.commands[scope]), err
}

func (s *Server) overwriteCommands(c *call) (any, error) {
	scope, err := s.commandScope(c)
	var given []command
	decodeErr := c.body.decode(&given)
	if err := cmp.Or(err, decodeErr, checkCount("", len(given), 0, 130)); err != nil {
		return nil, err
	}
	commands := []*command{}
	for i, cmd := range given {
		at := fmt.Sprintf("%d.", i)
		cmd.Type = cmp.Or(cmd.Type, commandSlash)
		if err := cmd.check(at); err != nil {
			return nil, err
		}
		if _, err := findCommand(commands, cmd.Type, cmd.Name); err == nil {
			return nil, invalid(at, "APPLICATION_COMMANDS_DUPLICATE_NAME", "Application command names must be unique")
		}
		cmd.ID, cmd.Version, cmd.ApplicationID, cmd.GuildID = s.ids.next(), s.ids.next(), c.user.ID, scope
		if old, err := findCommand(c.user.commands[scope], cmd.Type, cmd.Name); err == nil {
			cmd.ID = old.ID
		}
		commands = append(commands, &cmd)
	}
	if slices.ContainsFunc(c.user.commands[scope], isEntryPoint) && !slices.ContainsFunc(commands, isEntryPoint) {
		return nil, errEntryPoint
	}
	c.user.commands[scope] = commands
	return commands, nil
}

func isEntryPoint(cmd *command) bool { return cmd.Type == commandEntryPoint }

// AddEntryPoint gives a bot the command "launch", as Discord does when its application turns Activities on.
func (s *Server) AddEntryPoint(bot User) {
	const launchedByDiscord = 2
	s.mu.Lock()
	defer s.unlockAndNotify()
	u := must(s.user(bot.ID))
	u.commands[""] = append(u.commands[""], &command{
		ID: s.ids.next(), Version: s.ids.next(), ApplicationID: u.ID,
		Type: commandEntryPoint, Name: "launch", Description: "Launch an activity", Handler: launchedByDiscord,
	})
}

func findCommand(commands []*command, kind int, name string) (*command, error) {
	return find(commands, errUnknownCommand, func(cmd *command) bool { return cmd.Type == kind && cmd.Name == name })
}

// commandsIn returns every application's commands in a guild, or with "" in DMs.
func (s *Server) commandsIn(guildID string) []*command {
	commands := []*command{}
	for _, u := range s.users {
		if guildID != "" {
			commands = append(commands, u.commands[guildID]...)
		}
		commands = append(commands, u.commands[""]...)
	}
	const inGuilds, inDMs = 0, 1
	here := inGuilds
	if guildID == "" {
		here = inDMs
	}
	return slices.DeleteFunc(commands, func(cmd *command) bool { return cmd.Contexts != nil && !slices.Contains(cmd.Contexts, here) })
}

func (s *Server) getCommandIndex(_ *call, g *guild) (any, error) {
	return struct {
		Commands []*command `json:"application_commands"`
	}{s.commandsIn(g.id)}, nil
}

// argument is an option as a person filled it in.
type argument struct {
	Name    string     `json:"name"`
	Type    int        `json:"type"`
	Value   any        `json:"value,omitempty"`
	Focused bool       `json:"focused,omitempty"`
	Options []argument `json:"options,omitempty"`
}

// checkArguments checks arguments against their declaration, and fills in their types.
func checkArguments(given []argument, declared []commandOption) error {
	for i := range given {
		arg := &given[i]
		j := slices.IndexFunc(declared, func(o commandOption) bool { return o.Name == arg.Name })
		if j < 0 {
			return invalid("data.options", "INTERACTION_OPTION_UNKNOWN", "The command has no option "+arg.Name+".")
		}
		if arg.Focused && !declared[j].Autocomplete {
			return invalid("data.options", "INTERACTION_OPTION_UNKNOWN", "The option "+arg.Name+" does not complete.")
		}
		arg.Type = declared[j].Type
		if err := checkArguments(arg.Options, declared[j].Options); err != nil {
			return err
		}
	}
	for _, o := range declared {
		missing := !slices.ContainsFunc(given, func(arg argument) bool { return arg.Name == o.Name })
		if o.Required && missing || o.isSubcommandOrGroup() && len(given) == 0 {
			return required("data.options." + o.Name)
		}
	}
	return nil
}
