package discord

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"postern/internal/chat"
)

const maxContent = 2000

// An outgoing is the body of every message that Postern sends or edits.
type outgoing struct {
	Content      string          `json:"content,omitempty"`
	Mentions     allowedMentions `json:"allowed_mentions"`
	Components   []buttonRow     `json:"components,omitzero"` // Empty, and not nil, takes buttons off.
	Attachments  []upload        `json:"attachments,omitempty"`
	Flags        int             `json:"flags,omitempty"`
	Username     string          `json:"username,omitempty"`
	AvatarURL    string          `json:"avatar_url,omitempty"`
	ThreadName   string          `json:"thread_name,omitempty"`
	Nonce        string          `json:"nonce,omitempty"`
	EnforceNonce bool            `json:"enforce_nonce,omitempty"`
	ReplyTo      reference       `json:"message_reference,omitzero"`
}

// allowedMentions limits pings to Users. Its zero value pings nobody.
type allowedMentions struct {
	Parse [0]string `json:"parse"`
	Users []chat.ID `json:"users,omitempty"`
}

type reference struct {
	Message   chat.ID `json:"message_id"`
	MustExist bool    `json:"fail_if_not_exists"`
}

type upload struct {
	Index int    `json:"id,string"`
	Name  string `json:"filename"`
}

type buttonRow struct {
	Type    int      `json:"type"`
	Buttons []button `json:"components"`
}

type button struct {
	Type  int    `json:"type"`
	Style int    `json:"style"`
	Label string `json:"label"`
	ID    string `json:"custom_id,omitempty"`
	URL   string `json:"url,omitempty"`
}

// A receipt is Discord's response to a request that created a message.
type receipt struct {
	ID      chat.ID `json:"id"`
	Channel chat.ID `json:"channel_id"`
}

// Send posts p and returns the message's id. Once ctx has ended no request
// begins, but a request that has begun is completed. After a *chat.Refusal
// nothing was posted; after any other error, call Find before sending again.
func (c *Client) Send(ctx context.Context, p chat.Post) (chat.ID, error) {
	ctx, p = forDraft(ctx, p.Draft), c.inForum(p)
	if p.Replaces == 0 {
		return c.create(ctx, p)
	}
	if err := c.replace(ctx, p); err != nil {
		return 0, err
	}
	return p.Replaces, nil
}

func (c *Client) create(ctx context.Context, p chat.Post) (id chat.ID, err error) {
	byWebhook := p.As.Name != "" && !p.Channel.Direct()
	if byWebhook {
		id, err = c.sendAsPersona(ctx, p)
	}
	if !byWebhook || errors.Is(err, errNoWebhook) {
		id, err = c.sendAsBot(ctx, p)
	}
	switch {
	case err != nil:
		return 0, err
	case id == 0:
		return 0, errors.New("post: Discord's answer names no message")
	}
	c.addEcho(echo{id: id, channel: p.Channel.ID, key: p.Key})
	return id, nil
}

func (c *Client) sendAsBot(ctx context.Context, p chat.Post) (chat.ID, error) {
	if p.Channel.Forum {
		return c.openPostAsBot(ctx, p)
	}
	body := bodyOf(p)
	body.Content, p.Verbatim = botText(p), withNameComponent(p)
	body.Nonce, body.EnforceNonce = p.Key, p.Key != ""
	body.ReplyTo.Message = p.ReplyTo

	var made receipt
	req := createMessage.Request(p.Channel.ID)
	err := c.rest.do(ctx, req.withBody(withVerbatim(body, p), p.Files...), &made)
	// A reply needs a permission that a plain message does not.
	if r := refusalIn(err); p.ReplyTo != 0 && (r.forbidden() || r.has(codeReplyNeedsRead) || r.about("message_reference")) {
		body.ReplyTo = reference{}
		err = c.rest.do(ctx, req.withBody(withVerbatim(body, p), p.Files...), &made)
	}
	if err == nil && p.As.Name != "" {
		c.postedAsBot.put(made.ID, struct{}{})
	}
	return made.ID, err
}

func bodyOf(p chat.Post) outgoing {
	const actionRow, pushButton, primary, danger, link, perRow, maxLabel = 1, 2, 1, 4, 5, 5, 80
	body := outgoing{Content: p.Text}
	body.Mentions.Users = slices.Compact(slices.Sorted(slices.Values(p.Ping))) // Discord refuses repeats.
	for i, f := range p.Files {
		body.Attachments = append(body.Attachments, upload{i, f.Name})
	}
	for buttons := range slices.Chunk(p.Buttons, perRow) {
		row := buttonRow{Type: actionRow}
		for _, b := range buttons {
			shown := button{Type: pushButton, Style: primary, Label: clip(b.Label, maxLabel), ID: b.Name + argSeparator + b.Arg}
			if b.URL != "" {
				shown.Style, shown.ID, shown.URL = link, "", b.URL
			} else if b.Danger {
				shown.Style = danger
			}
			row.Buttons = append(row.Buttons, shown)
		}
		body.Components = append(body.Components, row)
	}
	return body
}

var (
	// opensBlock matches Markdown that works only at the start of a line.
	opensBlock = regexp.MustCompile("^\\s*(```|>|#{1,3} |-# |[-*] |\\d+\\. )")
	markup     = regexp.MustCompile("[\\\\*_~|`<\\[]")
)

// botText returns the text of p with the persona's name in front, for a post without a webhook.
func botText(p chat.Post) string {
	if p.As.Name == "" || OnlyComponents(p.Verbatim) {
		return p.Text
	}
	gap := " "
	if opensBlock.MatchString(p.Text) {
		gap = "\n"
	}
	// An existing bot's text may exceed chat.MaxText; then the name is cut, not the text.
	room := min(maxContent-chat.MaxText, maxContent-utf8.RuneCountInString(p.Text)) - len("**:** ")
	if room < 2 {
		return p.Text
	}
	return "**" + clip(markup.ReplaceAllString(p.As.Name, `\$0`), room) + ":**" + gap + p.Text
}

// WithoutName removes the name that a post has in front when it is sent without a webhook.
func WithoutName(text, name string) string {
	rest, found := strings.CutPrefix(text, "**"+markup.ReplaceAllString(name, `\$0`)+":**")
	if !found || rest != "" && rest[0] != ' ' && rest[0] != '\n' {
		return text
	}
	return rest[min(1, len(rest)):]
}

// clip shortens text to at most limit UTF-16 units, ending in an ellipsis if it must cut.
func clip(text string, limit int) string {
	units, cut := 0, 0
	for i, r := range text {
		if units < limit {
			cut = i
		}
		if units += utf16.RuneLen(r); units > limit {
			return strings.TrimSpace(text[:cut]) + "…"
		}
	}
	return text
}
