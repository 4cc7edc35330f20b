package discord

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"postern/internal/chat"
)

var (
	errExpired   = errors.New("it was deleted, or its link has expired")
	errDetached  = errors.New("it is no longer on its message")
	errAmbiguous = errors.New("several files on its message look like it")
)

// Download returns an attachment's bytes, or chat.ErrTooLarge if there are more
// than limit. A missing or expired link is fetched again from the file's
// message. No error shows a link, since its signature gives access to the file.
func (b *Bots) Download(ctx context.Context, a chat.Attachment, limit int64) ([]byte, error) {
	data, err := b.download(ctx, a, limit)
	if err != nil {
		return nil, fmt.Errorf("download %q: %w", a.Name, err)
	}
	return data, nil
}

func (b *Bots) download(ctx context.Context, a chat.Attachment, limit int64) ([]byte, error) {
	if a.Size > limit {
		return nil, chat.ErrTooLarge
	}
	if a.URL != "" || a.Message == 0 {
		data, err := b.root.rest.fetch(ctx, a.URL, limit)
		if !errors.Is(err, errExpired) || a.Message == 0 {
			return data, err
		}
	}
	var m message
	in := chat.Channel{ID: a.Channel}
	err := b.tryEach(b.candidates(in, ""), in, func(bot *Client) error {
		return bot.rest.do(ctx, GetMessage.Request(a.Channel, a.Message), &m)
	})
	if refusalIn(err).has(codeUnknownMessage, codeUnknownChannel) {
		return nil, errors.New("its message was deleted")
	} else if err != nil {
		return nil, err
	}
	fresh, err := matchAttachment(a, m.attachments())
	if err != nil {
		return nil, err
	}
	return b.root.rest.fetch(ctx, fresh.URL, limit)
}

// matchAttachment finds a among a message's files. The match is loose because Discord
// rewrites the names of uploads, and may change an image's size by dropping its metadata.
func matchAttachment(a chat.Attachment, files []chat.Attachment) (chat.Attachment, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f chat.Attachment) bool {
		if a.URL != "" {
			return withoutQuery(f.URL) != withoutQuery(a.URL)
		}
		return alphanumerics(f.Name) != alphanumerics(a.Name) && (f.Size != a.Size || path.Ext(f.Name) != path.Ext(a.Name))
	})
	for _, differs := range []func(chat.Attachment) bool{
		func(f chat.Attachment) bool { return alphanumerics(f.Name) != alphanumerics(a.Name) },
		func(f chat.Attachment) bool { return f.Size != a.Size },
		func(f chat.Attachment) bool { return f.Name != a.Name },
	} {
		if closer := slices.DeleteFunc(slices.Clone(files), differs); len(closer) > 0 {
			files = closer
		}
	}
	switch len(files) {
	case 0:
		return chat.Attachment{}, errDetached
	case 1:
		return files[0], nil
	}
	return chat.Attachment{}, errAmbiguous
}

// withoutQuery drops a link's signature, which changes. The rest has the file's id.
func withoutQuery(link string) string {
	link, _, _ = strings.Cut(link, "?")
	return link
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// alphanumerics returns the part of a file's name that Discord never rewrites.
func alphanumerics(name string) string { return notAlphanumeric.ReplaceAllString(name, "") }

// fetch downloads a file from Discord. It sends no token and follows no redirect.
func (t *transport) fetch(ctx context.Context, address string, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil || !t.isFileHost(req.URL) {
		return nil, errors.New("its address is not one of Discord's")
	}
	req.Header.Set("User-Agent", t.userAgent)
	// An http.Client would quote a redirect's malformed address in its error.
	in, err := t.http.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer in.Body.Close()
	switch {
	case in.StatusCode == http.StatusNotFound, in.StatusCode == http.StatusForbidden:
		return nil, errExpired
	case in.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the server answered %d %s", in.StatusCode, http.StatusText(in.StatusCode))
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, in.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, chat.ErrTooLarge
	}
	return data, err
}

// isFileHost reports whether u is on Discord's CDN or on the API's host.
func (t *transport) isFileHost(u *url.URL) bool {
	if u.Scheme == "https" && (u.Host == "cdn.discordapp.com" || u.Host == "media.discordapp.net") {
		return true
	}
	api, err := url.Parse(t.base)
	return err == nil && u.Scheme == api.Scheme && u.Host == api.Host
}
