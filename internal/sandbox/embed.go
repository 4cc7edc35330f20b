package sandbox

import (
	"cmp"
	"fmt"
)

type embed struct {
	Type        string       `json:"type"`
	Title       string       `json:"title,omitempty"`
	Description string       `json:"description,omitempty"`
	URL         string       `json:"url,omitempty"`
	Timestamp   string       `json:"timestamp,omitempty"`
	Color       int          `json:"color,omitempty"`
	Fields      []embedField `json:"fields,omitempty"`
	Author      embedPart    `json:"author,omitzero"`
	Footer      embedPart    `json:"footer,omitzero"`
	Image       embedPart    `json:"image,omitzero"`
	Thumbnail   embedPart    `json:"thumbnail,omitzero"`
}

type embedField struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Inline bool   `json:"inline"`
}

type embedPart struct {
	Name    string `json:"name,omitempty"`
	Text    string `json:"text,omitempty"`
	URL     string `json:"url,omitempty"`
	IconURL string `json:"icon_url,omitempty"`
}

// checkEmbeds applies the limits, and fills in the type as Discord does.
func checkEmbeds(embeds []embed) error {
	err, total := checkCount("embeds", len(embeds), 0, 10), 0
	for i := range embeds {
		e := &embeds[i]
		e.Type = cmp.Or(e.Type, "rich")
		at := fmt.Sprintf("embeds.%d.", i)
		count := func(field, text string, maximum int) {
			total += length(text)
			err = cmp.Or(err, checkText(at+field, text, 0, maximum))
		}
		count("title", e.Title, 256)
		count("description", e.Description, 4096)
		count("author.name", e.Author.Name, 256)
		count("footer.text", e.Footer.Text, 2048)
		err = cmp.Or(err, checkCount(at+"fields", len(e.Fields), 0, 25))
		for j, f := range e.Fields {
			count(fmt.Sprintf("fields.%d.name", j), f.Name, 256)
			count(fmt.Sprintf("fields.%d.value", j), f.Value, 1024)
		}
	}
	if err == nil && total > 6000 {
		return invalid("embeds", "MAX_EMBED_SIZE_EXCEEDED", "Embed size exceeds maximum size of 6000")
	}
	return err
}
