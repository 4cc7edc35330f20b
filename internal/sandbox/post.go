package sandbox

import "time"

// PostOption adds something to a message that is being posted.
type PostOption func(*draft)

// ReplyTo makes the message a reply that pings the author, as a person's does.
func ReplyTo(messageID string) PostOption {
	return func(d *draft) { d.Reference = &reference{MessageID: jsonID(messageID)} }
}

// Forwarding makes the message a forward of another.
func Forwarding(messageID string) PostOption {
	return func(d *draft) { d.Reference = &reference{Type: referenceForward, MessageID: jsonID(messageID)} }
}

// WithoutPings keeps the mentions in the text from notifying anyone.
func WithoutPings() PostOption {
	return func(d *draft) { d.AllowedMentions = &allowedMentions{} }
}

// WithEmbed adds an embed.
func WithEmbed(title, description string) PostOption {
	return func(d *draft) { d.Embeds = some(append(d.Embeds.value, embed{Title: title, Description: description})) }
}

// WithFile attaches a file.
func WithFile(name string, data []byte) PostOption {
	return func(d *draft) { d.uploads = append(d.uploads, upload{name: name, data: data}) }
}

// Named sets the name under which a webhook posts.
func Named(username string) PostOption {
	return func(d *draft) { d.Username = &username }
}

// At backdates the message. Its ID carries that time too, so in history it
// stands before every message of a later time.
func At(t time.Time) PostOption {
	return func(d *draft) { d.backdated = t }
}

func newDraft(content string, options []PostOption) *draft {
	d := &draft{Content: some(content)}
	for _, apply := range options {
		apply(d)
	}
	return d
}

// Post sends a message as a person, a bot or a webhook, into a channel, a
// thread or a DM. No rate limit or fault applies.
func (s *Server) Post(author User, channelID, content string, options ...PostOption) Message {
	d := newDraft(content, options)
	s.mu.Lock()
	defer s.unlockAndNotify()
	ch := must(s.channel(channelID))
	if h, err := s.webhook(author.ID); err == nil {
		return s.public(must(s.sendByWebhook(h, ch, d)))
	}
	return s.public(must(s.send(ch, must(s.user(author.ID)).sender(), d)))
}

// PostToForum opens a forum post and returns its first message, whose
// ChannelID is the new thread.
func (s *Server) PostToForum(author User, forumID, title, content string, options ...PostOption) Message {
	req := threadRequest{Name: title, Message: newDraft(content, options)}
	s.mu.Lock()
	defer s.unlockAndNotify()
	forum := must(s.channel(forumID))
	if forum.kind != channelForum {
		check(errChannelType)
	}
	return s.public(must(s.startPost(forum, must(s.user(author.ID)).sender(), req)))
}

// StartThread opens a public thread, in a channel or from a message, and
// returns its ID.
func (s *Server) StartThread(author User, channelOrMessageID, name string) string {
	s.mu.Lock()
	defer s.unlockAndNotify()
	parent, isChannel := s.channels[channelOrMessageID]
	var from *message
	if !isChannel {
		from = must(s.message(channelOrMessageID))
		parent = from.channel
	}
	return must(s.startThread(must(s.user(author.ID)), parent, from, threadRequest{Name: name, Type: channelPublicThread})).id
}

// StartPrivateThread opens a private thread, and returns its ID. Others join it by being mentioned there.
func (s *Server) StartPrivateThread(author User, channelID, name string) string {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return must(s.startThread(must(s.user(author.ID)), must(s.channel(channelID)), nil, threadRequest{Name: name})).id
}

// Archive archives a thread now, as idleness does in time. The next message reopens it.
func (s *Server) Archive(threadID string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.setThreadState(must(s.channel(threadID)), true, false)
}

// Lock archives a thread and locks it against bots and webhooks.
func (s *Server) Lock(threadID string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.setThreadState(must(s.channel(threadID)), true, true)
}

// Edit replaces a message's text, as its author.
func (s *Server) Edit(messageID, content string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	check(s.edit(must(s.message(messageID)), newDraft(content, nil)))
}

// Unfurl adds a link preview to a message: an update that is no edit.
func (s *Server) Unfurl(messageID, title string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	m := must(s.message(messageID))
	m.embeds = append(m.embeds, embed{Type: "link", Title: title})
	s.announceMessage("MESSAGE_UPDATE", m)
}

// Delete deletes a message.
func (s *Server) Delete(messageID string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.removeMessage(must(s.message(messageID)))
}

// Pin pins a message, which also posts a notice that refers to it.
func (s *Server) Pin(by User, messageID string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	u, m := must(s.user(by.ID)), must(s.message(messageID))
	m.pinned = true
	s.announceMessage("MESSAGE_UPDATE", m)
	s.postSystemMessage(m.channel, u, messagePinned, "", m.referenceTo(referenceDefault))
}

// React adds a reaction to a message.
func (s *Server) React(by User, messageID, emoji string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	check(s.react(must(s.user(by.ID)), must(s.message(messageID)), emoji))
}
