package discord

import (
	"cmp"
	"slices"
	"strings"
)

// contents is all that people can see of a message. A forward copies it.
type contents struct {
	Content    string      `json:"content"`
	Embeds     []embed     `json:"embeds"`
	Components []component `json:"components"`
	Poll       *poll       `json:"poll"`
	Stickers   []struct {
		Name string `json:"name"`
	} `json:"sticker_items"`
	Attachments []struct {
		Name    string  `json:"filename"`
		Type    string  `json:"content_type"`
		Seconds float64 `json:"duration_secs"`
		Size    int64   `json:"size"`
		URL     string  `json:"url"`
	} `json:"attachments"`
}

// embedded returns in words what a message shows beside its text and its files.
func (c *contents) embedded() string {
	var parts []string
	for _, e := range c.Embeds {
		parts = append(parts, e.text())
	}
	parts = append(parts, textOf(c.Components), c.Poll.text())
	for _, s := range c.Stickers {
		parts = append(parts, labelled("Sticker", s.Name))
	}
	return lines(parts...)
}

type embed struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Description string `json:"description"`
	Author      struct {
		Name string `json:"name"`
	} `json:"author"`
	Fields []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"fields"`
	Image     media `json:"image"`
	Thumbnail media `json:"thumbnail"`
	Video     media `json:"video"`
	Footer    struct {
		Text string `json:"text"`
	} `json:"footer"`
	Timestamp string `json:"timestamp"`
}

type media struct {
	URL string `json:"url"`
}

func (e *embed) text() string {
	parts := []string{e.Author.Name, e.Title, e.URL, e.Description}
	for _, f := range e.Fields {
		parts = append(parts, f.Name+": "+f.Value)
	}
	picture := cmp.Or(e.Image.URL, e.Thumbnail.URL)
	return lines(append(parts, labelled("Image", picture), labelled("Video", e.Video.URL), e.Footer.Text, e.Timestamp)...)
}

// A component is a message component of any type: a text, a button, a menu or one of
// its options, a picture, a file, or a box of others.
type component struct {
	Content     string      `json:"content"`
	Label       string      `json:"label"`
	Emoji       emojiName   `json:"emoji"`
	URL         string      `json:"url"`
	Placeholder string      `json:"placeholder"`
	Description string      `json:"description"`
	Media       media       `json:"media"`
	File        media       `json:"file"`
	Options     []component `json:"options"`
	Items       []component `json:"items"`
	Components  []component `json:"components"`
	Accessory   *component  `json:"accessory"`
}

type emojiName struct {
	Name string `json:"name"`
}

func textOf(components []component) string {
	var parts []string
	for _, c := range components {
		inner := slices.Concat(c.Options, c.Items, c.Components)
		if c.Accessory != nil {
			inner = append(inner, *c.Accessory)
		}
		parts = append(parts, c.Content, labelled("Menu", c.Placeholder), labelled("Choice", joinSome(" ", c.Emoji.Name, c.Label, c.URL)),
			labelled("Image", c.Media.URL), labelled("File", c.File.URL), c.Description, textOf(inner))
	}
	return lines(parts...)
}

// A poll leaves out the votes, since they come later and Postern does not follow them.
type poll struct {
	Question pollText `json:"question"`
	Answers  []struct {
		Media pollText `json:"poll_media"`
	} `json:"answers"`
}

type pollText struct {
	Text  string    `json:"text"`
	Emoji emojiName `json:"emoji"`
}

func (p *poll) text() string {
	if p == nil {
		return ""
	}
	parts := []string{labelled("Poll", p.Question.Text)}
	for _, a := range p.Answers {
		parts = append(parts, labelled("Choice", joinSome(" ", a.Media.Emoji.Name, a.Media.Text)))
	}
	return lines(parts...)
}

// labelled puts a label before a text that is not empty.
func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + text
}

func lines(parts ...string) string { return joinSome("\n", parts...) }

// joinSome joins the parts that are not empty.
func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}
