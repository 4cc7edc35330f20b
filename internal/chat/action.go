package chat

// A Command is offered to people in Discord.
type Command struct {
	Name        string
	Description string
	Options     []Option // The required ones first.
	// OnMessage puts the command in a message's menu instead of behind a slash.
	OnMessage bool
}

// An Option is a text argument of a command.
type Option struct {
	Name, Description string
	Required          bool
	Completes         bool // Choices are asked for while it is typed.
}

// An Action is a command that someone ran or a button that they pressed.
type Action struct {
	ID      ID // Differs for each use.
	Name    string
	Arg     string            // A button's.
	Options map[string]string // A command's, by name.
	// Completing names the option that is being typed. If it is set, the command
	// is not to be run, and the Answer has only Choices.
	Completing string
	By         Author
	Channel    Channel
	Message    ID // The button's message, or the target of an OnMessage command.
}

// An Answer is the response to an Action. Only the one who acted sees it.
type Answer struct {
	Text    string // If empty, "Done."
	Files   []File
	Spent   bool // Take the buttons off the message that was pressed.
	Choices []Choice
}

// A Choice completes an option. Discord shows 25, and takes values of 100 characters.
type Choice struct{ Label, Value string }
