package digest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
)

// maxLines is the most that a section shows, however much room there is.
const maxLines = 20

// A style is how a digest is written for one kind of reader.
type style struct {
	length, lineLength int
	title, link        string // Formats.
	escape             func(string) string
	time               func(time.Time) string
}

func clockTime(t time.Time) string { return t.Format("Mon 2 Jan 2006 15:04 MST") }

var (
	terminal = style{
		length: 20_000, lineLength: 300, title: "%s", link: "\n  %s", escape: func(text string) string { return text },
		time: func(t time.Time) string { return clockTime(t.Local()) },
	}
	mail    = style{length: 20_000, lineLength: 300, title: "**%s**", link: " [open](%s)", escape: markdown.Escape, time: clockTime}
	discord = style{
		length: chat.MaxText, lineLength: 160, title: "**%s**", link: " [open](%s)", escape: markdown.Escape,
		time: func(t time.Time) string { return fmt.Sprintf("<t:%d:f>", t.Unix()) }, // In each reader's own zone.
	}
)

// String returns the digest for a terminal.
func (r Report) String() string { return r.render(terminal) + "\n" }

// subject says whether the mail needs opening.
func (r Report) subject() string {
	subject := "Postern digest, " + r.Until.Format("Mon 2 Jan") + ": "
	switch {
	case len(r.sections()) == 0:
		return subject + "nothing happened"
	case len(r.Waiting) == 0:
		subject += "nothing waits for you"
	default:
		subject += plural(len(r.Waiting), "thing") + " waiting for you"
	}
	if r.Cost.Total.Rows > 0 {
		subject += ", cost " + r.Cost.Total.Total().String()
	}
	return subject
}

// render takes lines from the longest sections until the digest fits.
func (r Report) render(s style) string {
	sections := r.sections()
	for i := range sections {
		sections[i].shown = min(len(sections[i].lines), maxLines)
	}
	for {
		text := r.write(s, sections)
		if len(text) <= s.length || !shorten(sections) {
			return text
		}
	}
}

// shorten hides one line, and reports whether there was one. What waits keeps three times the room of the rest.
func shorten(sections []section) bool {
	var longest *section
	most := 0
	for i, s := range slices.Backward(sections) {
		weight := s.shown
		if s.title != waitsTitle {
			weight = 3*s.shown - 2
		}
		if weight > most {
			longest, most = &sections[i], weight
		}
	}
	if longest != nil {
		longest.shown--
	}
	return longest != nil
}

func (r Report) write(s style, sections []section) string {
	heading, since := "Digest of all that is kept", "all"
	if !r.Since.IsZero() {
		heading, since = "Digest since "+s.time(r.Since), r.Since.UTC().Format(time.RFC3339)
	}
	lines := []string{fmt.Sprintf(s.title, heading)}
	if len(sections) == 0 {
		lines = append(lines, "Nothing happened, and nothing waits for you.")
	} else if len(r.Waiting) == 0 {
		lines = append(lines, "Nothing waits for you.")
	}
	for i, part := range sections {
		if i == 0 || part.title != sections[i-1].title {
			lines = append(lines, "", fmt.Sprintf(s.title, part.title))
		}
		lines = append(lines, part.write(s)...)
	}
	if r.Cost.Total.Unknown > 0 {
		lines = append(lines, "", "`postern usage` says how to price what is unknown.")
	}
	if slices.ContainsFunc(sections, func(s section) bool { return s.shown < len(s.lines) }) {
		lines = append(lines, "", "`postern digest --since "+since+" --json` has it all.")
	}
	return strings.Join(lines, "\n")
}

func (part section) write(s style) (lines []string) {
	for _, l := range part.lines[:part.shown] {
		text := "- " + s.escape(markdown.Clip(l.text, s.lineLength))
		if l.link != "" {
			text += fmt.Sprintf(s.link, l.link)
		}
		lines = append(lines, text)
	}
	if more := len(part.lines) - part.shown; part.shown == 0 {
		lines = append(lines, "- "+plural(more, part.noun))
	} else if more > 0 {
		lines = append(lines, "- and "+plural(more, "more "+part.noun))
	}
	return lines
}
