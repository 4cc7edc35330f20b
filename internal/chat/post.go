package chat

import (
	"encoding/json"
	"errors"
	"time"
)

// MaxText is the longest text of a Post, in UTF-16 units. It leaves room
// within Discord's 2000 for a name in front when there is no webhook.
const MaxText = 1900

// A Post is one message to send.
type Post struct {
	// Key is the same for every attempt at this post, and at most 25 characters.
	Key     string   `json:"key"`
	Channel Channel  `json:"channel"`
	As      Persona  `json:"as,omitzero"` // Zero for a notice, which the bot itself says.
	Text    string   `json:"text"`
	Ping    []ID     `json:"ping,omitempty"`     // The only users whom it may notify.
	ReplyTo ID       `json:"reply_to,omitempty"` // Notices only: webhooks cannot reply.
	Buttons []Button `json:"buttons,omitempty"`
	Files   []File   `json:"files,omitempty"`
	// Title names the thread that the post opens in a forum. The default is the start of Text.
	Title string `json:"title,omitempty"`
	// Continues marks a later part of the post before it, which it follows into such a thread.
	Continues bool `json:"continues,omitempty"`
	// Muted marks the last part of a reply that wakes nobody.
	Muted bool `json:"muted,omitempty"`
	// Verbatim holds fields that a connected bot wrote for Discord, such as embeds.
	// They replace Postern's own, and a null leaves one out. Embedded is their text.
	Verbatim map[string]json.RawMessage `json:"verbatim,omitempty"`
	Embedded string                     `json:"embedded,omitempty"`

	// Replaces is an earlier message of the same author. Its text, buttons and
	// files become this post's or, with Remove, it is deleted. Neither notifies anyone.
	Replaces ID   `json:"replaces,omitempty"`
	Remove   bool `json:"remove,omitempty"`
	// RemoveButtons takes the buttons off Replaces, a notice, and leaves the rest.
	RemoveButtons bool `json:"remove_buttons,omitempty"`
	// Draft marks a post that a later one will supersede. It never waits for a
	// rate limit, and leaves room for other posts.
	Draft bool `json:"draft,omitempty"`

	Mail *Mail `json:"mail,omitempty"` // If set, Text goes by mail, at any length, and not to Channel.
}

// Notice reports whether Postern itself says the post, and no profile.
func (p Post) Notice() bool { return p.As.Profile == "" }

// A Mail is the envelope of a Post.
type Mail struct {
	Account string    `json:"account,omitempty"` // The profile whose settings send it. Empty is the root.
	To      string    `json:"to"`
	Subject string    `json:"subject"`
	Date    time.Time `json:"date"`
	// Urgent sends the mail even while the gateway is not live, and so may have missed a HALT.
	Urgent bool `json:"prompt,omitempty"`
	// Attended means that its sender waits to hear, and can send it again.
	Attended bool `json:"attended,omitempty"`
}

// A Persona is how a profile appears.
type Persona struct {
	Profile   string `json:"profile"`
	Name      string `json:"name"`
	AvatarURL string `json:"avatar_url,omitempty"`
}

// A Button comes back as an Action with the same Name and Arg when pressed,
// also after a restart.
type Button struct {
	Label  string `json:"label"`
	Name   string `json:"name"`
	Arg    string `json:"arg"`
	Danger bool   `json:"danger,omitempty"`
	URL    string `json:"url,omitempty"` // If set, the button opens this link, and no Action comes back.
}

// A File is uploaded with a post.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// A Refusal is the final no of Discord or a mail server: nothing was done, and trying again is
// useless. After any other error a post may or may not have landed.
type Refusal struct {
	Reason string // The cause and, where there is one, the remedy.
}

func (r *Refusal) Error() string { return r.Reason }

// ErrCannotTell means that Discord will not show whether a post landed.
var ErrCannotTell = errors.New("the bot may not read this channel's history")

// ErrGone means that the message to replace has been deleted, or can no longer be edited.
var ErrGone = errors.New("the message is gone")

// ErrBusy means that a draft was not sent, since the rate limits have no room to spare.
var ErrBusy = errors.New("no room for a draft")
