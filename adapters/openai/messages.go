package openai

import (
	"encoding/base64"
	"slices"
	"strings"

	goopenai "github.com/sashabaranov/go-openai"

	"postern/adapters"
	"postern/internal/transcript"
)

// placeholderMessage is the user's first message when the history starts with the agent's own words.
const placeholderMessage = "(The conversation begins here.)"

// messages lays a turn out as strict chat templates want it: after the system
// prompt, user and assistant alternate, and a user comes first and last.
func messages(turn adapters.Turn) []goopenai.ChatCompletionMessage {
	var list []goopenai.ChatCompletionMessage
	add := func(role, text string, images ...adapters.File) {
		list = append(list, message(role, text, images))
	}
	if turn.Instructions != "" {
		add(goopenai.ChatMessageRoleSystem, turn.Instructions)
	}

	// Servers refuse an assistant's message that has no content.
	earlier := slices.DeleteFunc(slices.Concat(transcript.Place(turn), turn.Earlier), func(l adapters.Line) bool { return l.Own && l.Text == "" })
	for {
		others, rest := cutRun(earlier, false)
		if len(rest) == 0 {
			add(goopenai.ChatMessageRoleUser, transcript.Continued(others, turn.New), transcript.Images(slices.Concat(others, turn.New))...)
			return list
		}
		if len(others) == 0 {
			add(goopenai.ChatMessageRoleUser, placeholderMessage)
		} else {
			add(goopenai.ChatMessageRoleUser, transcript.Render(others), transcript.Images(others)...)
		}
		var own []adapters.Line
		own, earlier = cutRun(rest, true)
		add(goopenai.ChatMessageRoleAssistant, unlabelled(own))
	}
}

// message has parts only if it has images: not every server knows them.
func message(role, text string, images []adapters.File) goopenai.ChatCompletionMessage {
	if len(images) == 0 {
		return goopenai.ChatCompletionMessage{Role: role, Content: text}
	}
	parts := []goopenai.ChatMessagePart{{Type: goopenai.ChatMessagePartTypeText, Text: text}}
	for _, image := range images {
		// The bytes and not the link, which a local server may not fetch.
		address := "data:" + image.Type + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, goopenai.ChatMessagePart{Type: goopenai.ChatMessagePartTypeImageURL, ImageURL: &goopenai.ChatMessageImageURL{URL: address}})
	}
	return goopenai.ChatCompletionMessage{Role: role, MultiContent: parts}
}

func hasImages(m goopenai.ChatCompletionMessage) bool { return len(m.MultiContent) > 0 }

func withoutImages(list []goopenai.ChatCompletionMessage) []goopenai.ChatCompletionMessage {
	list = slices.Clone(list)
	for i, m := range list {
		if hasImages(m) {
			list[i] = message(m.Role, m.MultiContent[0].Text, nil)
		}
	}
	return list
}

// cutRun splits lines after the leading ones that are, or are not, the agent's own.
func cutRun(lines []adapters.Line, own bool) (run, rest []adapters.Line) {
	end := slices.IndexFunc(lines, func(l adapters.Line) bool { return l.Own != own })
	if end < 0 {
		return lines, nil
	}
	return lines[:end], lines[end:]
}

// unlabelled leaves labels off, or the model would learn to write one.
func unlabelled(lines []adapters.Line) string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return strings.Join(texts, "\n\n")
}
