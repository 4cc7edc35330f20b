package discord

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"postern/internal/chat"
)

// A forum holds only threads. A post to it opens one, which has the id of its first message.

// inForum returns p as Discord must get it: an edit in a forum goes to the thread that its message opened.
func (c *Client) inForum(p chat.Post) chat.Post {
	p.Channel.Forum = p.Channel.Forum || c.guilds.lookUp(p.Channel).Forum
	if p.Channel.Forum && p.Replaces != 0 {
		p.Channel = p.Channel.Thread(p.Replaces, "")
	}
	return p
}

// threadName fits a text to the name of a thread.
func threadName(text string) string {
	const maxName = 100
	return cmp.Or(clip(strings.Join(strings.Fields(text), " "), maxName), "Thread")
}

// titleOf returns the name of the thread that p opens, or "" if p is not for a forum.
func titleOf(p chat.Post) string {
	if !p.Channel.Forum {
		return ""
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(p.Text), "\n")
	firstLine = customEmoji.ReplaceAllString(strings.TrimLeft(firstLine, "#> "), "$1")
	return threadName(cmp.Or(p.Title, strings.NewReplacer("**", "", "`", "", `\`, "").Replace(firstLine)))
}

// openPostAsBot is sendAsBot for a forum, where Discord takes no nonce.
func (c *Client) openPostAsBot(ctx context.Context, p chat.Post) (chat.ID, error) {
	first := bodyOf(p)
	first.Content = botText(p)
	body := struct {
		Name    string `json:"name"`
		Message any    `json:"message"`
	}{titleOf(p), withVerbatim(first, p)}
	var made receipt
	err := c.rest.do(ctx, createForumPost.Request(p.Channel.ID).withBody(body, p.Files...), &made)
	return made.ID, err
}

// findInForum is findInHistory for a forum: it reads the first message of each thread that is newer than after.
func (c *Client) findInForum(ctx context.Context, p chat.Post, after chat.ID) (chat.ID, error) {
	var threads []channel
	// In this order, a thread that is archived meanwhile is in one of the lists.
	for _, req := range []Request{ListActiveThreads.Request(p.Channel.Guild), ListPublicArchive.Request(p.Channel.ID).withQuery("limit", maxPage)} {
		var list struct {
			Threads []channel `json:"threads"`
		}
		if err := c.doUnlessRefused(ctx, req, &list); err != nil {
			return 0, err
		}
		threads = append(threads, list.Threads...)
	}
	slices.SortFunc(threads, func(a, b channel) int { return cmp.Compare(a.ID, b.ID) })
	for _, thread := range threads {
		if thread.Parent != p.Channel.ID || thread.ID <= after {
			continue
		}
		var first message
		switch err := c.rest.do(ctx, GetMessage.Request(thread.ID, thread.ID), &first); {
		case refusalIn(err).has(codeUnknownMessage, codeUnknownChannel): // It was deleted.
		case err != nil:
			return 0, err
		case c.IsEcho(p, c.translate(&first, p.Channel.Thread(thread.ID, thread.Name))):
			return thread.ID, nil
		}
	}
	return 0, nil
}
