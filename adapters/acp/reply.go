package acp

import (
	"cmp"
	"strings"
	"unicode"

	"postern/internal/markdown"
)

// A replyBuilder joins the messages of one turn into a reply, a paragraph for each.
// It leaves out a message that is a silence token: an agent that says "Checking.",
// uses a tool and finds nothing to add must not have NO_REPLY posted.
type replyBuilder struct {
	draft func(text string)

	text       strings.Builder
	begun      bool   // Whether some of the current message is in text.
	held       string // The current message, until it is fit to be shown.
	silence    string // The last token that was left out.
	endsSilent bool   // Nothing has followed a token that counts beside other text.
}

// add continues the current message.
func (s *replyBuilder) add(text string) {
	if s.begun {
		s.write(text)
		return
	}
	// The first piece waits for a second. Agents send "Out of credit" as a message
	// just before they fail, and a turn that has shown anything cannot fall back.
	first := s.length() == 0
	if s.held = strings.TrimLeft(s.held+text, " \n"); !first && !markdown.MayBeSilent(s.held) {
		s.begin()
	}
}

// endMessage ends the current message.
func (s *replyBuilder) endMessage() {
	if markdown.Silent(s.held) {
		s.silence, s.endsSilent = s.held, strings.ContainsFunc(s.held, unicode.IsLetter)
	} else if s.held != "" {
		s.begin()
	}
	s.begun, s.held = false, ""
}

// end returns the reply, which is a silence token if nothing else was said.
func (s *replyBuilder) end() string {
	s.draft = func(string) {}
	s.endMessage()
	return cmp.Or(s.text.String(), s.silence)
}

func (s *replyBuilder) length() int { return s.text.Len() + len(s.held) }

func (s *replyBuilder) begin() {
	if s.text.Len() > 0 {
		s.held = "\n\n" + s.held
	}
	s.write(s.held)
	s.begun, s.held, s.endsSilent = true, "", false
}

func (s *replyBuilder) write(text string) {
	s.text.WriteString(text)
	s.draft(text)
}
