package work

import "postern/internal/chat"

// A Statement is the argument of the released Gateway.Say, and has no other use.
type Statement struct {
	Key, Profile, Turn string
	Channel            chat.Channel
	Mail               *chat.Mail
	Text               string
	Copy               bool
}

// Request returns the PostRequest that means the same.
func (s Statement) Request() PostRequest {
	r := PostRequest{Key: s.Key, Profile: s.Profile, Turn: s.Turn, Channel: s.Channel, Mail: s.Mail, Text: s.Text}
	if s.Copy {
		r.Kind = Copy
	}
	return r
}

// A Speech is the argument of the released Gateway.Speak, and has no other use.
type Speech struct {
	Act
	Text string
	Post chat.Post
}

// Request returns the PostRequest that means the same.
func (s Speech) Request() PostRequest {
	return PostRequest{Kind: BotMessage, Profile: s.Profile, Channel: s.Channel, ReplyTo: s.About, Text: s.Text, Verbatim: s.Post}
}
