package sandbox

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"
)

const (
	maxContent       = 2000
	maxPersonContent = 4000 // with Nitro, so bots must be ready to receive it
	maxRevisions     = 1000 // kept of one message; the oldest goes first
)

// draft is a request to send or edit a message, by any route.
type draft struct {
	Content         optional[string]              `json:"content"`
	Embeds          optional[[]embed]             `json:"embeds"`
	Components      optional[[]component]         `json:"components"`
	Attachments     optional[[]attachmentRequest] `json:"attachments"`
	Flags           optional[int]                 `json:"flags"`
	AllowedMentions *allowedMentions              `json:"allowed_mentions"`

	// From members only.
	Reference    *reference      `json:"message_reference"`
	Nonce        json.RawMessage `json:"nonce"`
	EnforceNonce bool            `json:"enforce_nonce"`

	// From webhooks only.
	Username   *string `json:"username"`
	AvatarURL  string  `json:"avatar_url"`
	ThreadName string  `json:"thread_name"`

	uploads   []upload
	backdated time.Time
	recording *recording
}

func (c *call) draft() (*draft, error) {
	d := &draft{uploads: c.body.uploads}
	return d, c.body.decode(d)
}

// compose checks a draft and makes it a message, which is not yet delivered.
func (s *Server) compose(ch *channel, by sender, d *draft) (*message, error) {
	m := &message{sender: by, channel: ch, flags: d.Flags.value & (flagSuppressEmbeds | flagSilent | flagOnlyComponents)}
	if by.asMember() {
		if err := cmp.Or(ch.require(by.user, ch.sendPermission()), s.setReference(m, d.Reference)); err != nil {
			return nil, err
		}
	}
	if ch.state.Locked && by.author.Bot {
		return nil, errLocked
	}
	var err error
	if m.version, err = s.applyDraft(m, d); err != nil {
		return nil, err
	}
	m.markVoice(d)
	if by.webhook != nil {
		m.avatarURL = d.AvatarURL
	}
	if m.sent = d.backdated; m.sent.IsZero() {
		m.id, m.sent = s.ids.next(), time.Now()
	} else {
		m.id = s.ids.at(m.sent)
	}
	return m, nil
}

// setReference makes m a reply or a forward.
func (s *Server) setReference(m *message, ref *reference) error {
	if ref == nil {
		return nil
	}
	target, found := s.messages[string(ref.MessageID)]
	found = found && target.flags&flagEphemeral == 0 && target.visibleTo(m.user)
	switch {
	case ref.Type == referenceForward && found:
		m.reference, m.snapshot = target.referenceTo(referenceForward), cmp.Or(target.snapshot, new(target.wireContent()))
		m.flags |= flagHasSnapshot
	case !m.channel.allows(m.user, ReadHistory):
		return errReplyNoHistory
	case found && target.channel == m.channel:
		m.kind, m.reference, m.repliesTo = messageReply, target.referenceTo(referenceDefault), target
	case ref.FailIfNotExists == nil || *ref.FailIfNotExists:
		return invalid("message_reference", "MESSAGE_REFERENCE_UNKNOWN_MESSAGE", "Unknown message")
	}
	return nil
}

// applyDraft returns what m becomes under a draft. It leaves m as it is.
func (s *Server) applyDraft(m *message, d *draft) (version, error) {
	v := version{
		content:     rewrite(d.Content.or(m.content), m.sender),
		embeds:      d.Embeds.or(m.embeds),
		components:  d.Components.or(m.components),
		attachments: keptAttachments(m.attachments, d.Attachments),
	}
	limit := maxContent
	if !m.author.Bot {
		limit = maxPersonContent
	}
	err := cmp.Or(
		checkText("content", d.Content.value, 0, limit),
		checkEmbeds(v.embeds), v.checkLayout(m.flags|d.Flags.value), d.AllowedMentions.check(), checkUploads(len(v.attachments), d.uploads),
	)
	switch {
	case err != nil:
		return v, err
	case len(d.uploads) > 0 && m.asMember() && !m.channel.allows(m.user, AttachFiles):
		return v, errNoPermission
	case v.content == "" && m.snapshot == nil && len(v.embeds)+len(v.components)+len(v.attachments)+len(d.uploads) == 0:
		return v, errEmptyMessage
	}
	v.attachments = append(v.attachments, s.attach(m.channel, d)...)
	if v.pings = m.pings; d.Content.set || m.id == "" {
		v.pings = s.resolvePings(m, v.content, d.AllowedMentions)
	}
	return v, nil
}

var customEmoji = regexp.MustCompile(`<a?(:\w+:)\d+>`)

// rewrite returns a text as Discord stores it: trimmed, without the right-to-left override,
// and with only the name of an emoji that the sender cannot use. No bot here can use any.
func rewrite(text string, by sender) string {
	if by.author.Bot {
		text = customEmoji.ReplaceAllString(text, "$1")
	}
	return strings.TrimSpace(strings.ReplaceAll(text, "\u202e", ""))
}

func (s *Server) send(ch *channel, by sender, d *draft) (*message, error) {
	if ch.kind == channelForum {
		return nil, errNotText
	}
	m, err := s.compose(ch, by, d)
	if err != nil {
		return nil, err
	}
	if by.asMember() && d.Nonce != nil && d.nonce() != "" {
		m.nonce = d.Nonce
	}
	s.deliver(m)
	return m, nil
}

// nonce is the text of the draft's nonce, which may be a string or a number.
func (d *draft) nonce() string {
	var text string
	if json.Unmarshal(d.Nonce, &text) != nil {
		return string(d.Nonce)
	}
	return text
}

func (s *Server) edit(m *message, d *draft) error {
	if m.channel.state.Archived {
		return errArchived
	}
	v, err := s.applyDraft(m, d)
	if err != nil {
		return err
	}
	if m.flags&flagLoading == 0 { // Filling in a deferred response is no edit.
		m.revisions, m.edited = appendBounded(m.revisions, m.version, maxRevisions), time.Now()
	}
	m.version = v
	m.flags = m.flags&^(flagLoading|flagSuppressEmbeds) | d.Flags.or(m.flags)&(flagSuppressEmbeds|flagOnlyComponents)
	s.announceMessage("MESSAGE_UPDATE", m)
	return nil
}
