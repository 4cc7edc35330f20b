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
func (r *replyBuilder) add(text string) {
	if r.begun {
		r.write(text)
		return
	}
	// The first piece waits for a second. Agents send "Out of credit" as a message
	// just before they fail, and a turn that has shown anything cannot fall back.
	first := r.length() == 0
	if r.held = strings.TrimLeft(r.held+text, " \n"); !first && !markdown.MayBeSilent(r.held) {
		r.begin()
	}
}

// endMessage ends the current message.
func (r *replyBuilder) endMessage() {
	if markdown.Silent(r.held) {
		r.silence, r.endsSilent = r.held, strings.ContainsFunc(r.held, unicode.IsLetter)
	} else if r.held != "" {
		r.begin()
	}
	r.begun, r.held = false, ""
}

// end returns the reply, which is a silence token if nothing else was said.
func (r *replyBuilder) end() string {
	r.draft = func(string) {}
	r.endMessage()
	return cmp.Or(r.text.String(), r.silence)
}

func (r *replyBuilder) length() int { return r.text.Len() + len(r.held) }

func (r *replyBuilder) begin() {
	if r.text.Len() > 0 {
		r.held = "\n\n" + r.held
	}
	r.write(r.held)
	r.begun, r.held, r.endsSilent = true, "", false
}

func (r *replyBuilder) write(text string) {
	r.text.WriteString(text)
	r.draft(text)
}
