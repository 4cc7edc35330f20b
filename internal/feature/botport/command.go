package botport

import (
	"encoding/json"
	"time"

	"postern/internal/chat"
)

// A bot's slash commands are acknowledged, so that it starts, and go no further:
// on the one real application they would replace Postern's, and each other's.

func (*call) listCommands() (any, error) { return []object{}, nil }

func (c *call) syncCommands() (any, error) {
	var commands []object
	if err := json.NewDecoder(c.Body).Decode(&commands); err != nil {
		return nil, invalid("send a list of commands")
	}
	acknowledged := []object{}
	for i, command := range commands {
		acknowledged = append(acknowledged, c.acknowledge(command, i))
	}
	return acknowledged, nil
}

func (c *call) addCommand() (any, error) {
	command, _, err := c.body()
	if err != nil {
		return nil, err
	}
	return c.acknowledge(command, 0), nil
}

func (c *call) acknowledge(command object, index int) object {
	c.bot.warn("has slash commands, which Postern does not carry: they are not offered in Discord")
	id := encode(chat.IDAt(time.Now()) + chat.ID(index))
	full := object{"id": id, "version": id, "application_id": encode(c.profile.VirtualUser()), "type": encode(1), "description": encode("")}
	for key := range command {
		if command.has(key) {
			full[key] = command[key]
		}
	}
	return full
}
