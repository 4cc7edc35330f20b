// Package markdown reads and cuts text by the rules of Discord's Markdown,
// which are not CommonMark's: a fence may open and close in mid-line, inline
// code may cross lines, and indentation means nothing. Lengths are in UTF-16
// units, the strictest way in which Discord counts.
package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const fence = "```"

// A span is a stretch of text that is not the author's own prose.
type span struct {
	kind       kind
	start, end int
}

type kind int

const (
	plain kind = iota // Characters that look like markup and are not.
	inlineCode
	codeBlock
	unclosedBlock
	quote
	address // A URL or an email address.
)

// Prose returns text with its code, block quotes, URLs and email addresses
// turned into spaces. Line breaks stay, and so does every byte's offset.
func Prose(text string) string {
	out := []byte(text)
	for _, s := range spans(text, 0, false) {
		for i := s.start; i < s.end; i++ {
			if out[i] != '\n' {
				out[i] = ' '
			}
		}
	}
	return string(out)
}

// spans returns the spans of text from an offset on, in order. Only a quote has
// other spans within it, and those are never quotes.
func spans(text string, from int, quoted bool) (all []span) {
	for i := from; i < len(text); {
		if strings.IndexByte("\\`>:@", text[i]) < 0 || quoted && text[i] == '>' {
			i++
			continue
		}
		s := spanAt(text, from, i)
		if s.kind != plain {
			all = append(all, s)
		}
		if s.kind == quote {
			all = append(all, spans(text[:s.end], i, true)...)
		}
		i, from = s.end, s.end
	}
	return all
}

// spanAt reads the span that the character at i belongs to. The span starts no earlier
// than from, and ends after i.
func spanAt(text string, from, i int) span {
	switch text[i] {
	case '`':
		return codeAt(text, i)
	case '>':
		return quoteAt(text, i)
	case ':':
		return urlAt(text, from, i)
	case '@':
		return emailAt(text, from, i)
	}
	if strings.HasPrefix(text[i:], `\\`) {
		return span{plain, i, i + 2}
	}
	return span{plain, i, i + 1 + backticks(text[i+1:])}
}

func backticks(text string) int { return len(text) - len(strings.TrimLeft(text, "`")) }

func startsLine(text string, i int) bool {
	before := strings.TrimRight(text[:i], " \t")
	return before == "" || before[len(before)-1] == '\n'
}

// codeAt pairs the backticks at start with those that close them. A search
// fails only where no matching run follows, so all searches together are linear.
func codeAt(text string, start int) span {
	opener := backticks(text[start:])
	for i := start + opener; ; {
		gap := strings.IndexByte(text[i:], '`')
		if gap < 0 {
			break
		}
		i += gap
		run := backticks(text[i:])
		if opener >= len(fence) && run >= len(fence) {
			return span{codeBlock, start, i + run}
		}
		if run == opener {
			return span{inlineCode, start, i + run}
		}
		if run >= len(fence) && startsLine(text, i) {
			break // A stray backtick must not turn the next block inside out.
		}
		i += run
	}
	if opener >= len(fence) && startsLine(text, start) {
		return span{unclosedBlock, start, len(text)} // Output that was cut short is still code.
	}
	return span{plain, start, start + opener}
}

func quoteAt(text string, i int) span {
	switch {
	case strings.HasPrefix(text[i:], ">>> ") && startsLine(text, i):
		return span{quote, i, len(text)}
	case strings.HasPrefix(text[i:], "> ") && startsLine(text, i):
		line, _, _ := strings.Cut(text[i:], "\n")
		return span{quote, i, i + len(line)}
	}
	return span{plain, i, i + 1}
}

func urlAt(text string, from, colon int) span {
	if strings.HasPrefix(text[colon:], "://") {
		if start := from + len(strings.TrimRightFunc(text[from:colon], isLatin)); start < colon {
			return span{address, start, len(text) - len(strings.TrimLeftFunc(text[colon:], inURL))}
		}
	}
	return span{plain, colon, colon + 1}
}

func emailAt(text string, from, at int) span {
	start := from + len(strings.TrimRightFunc(text[from:at], inMailbox))
	rest := text[at+1:]
	domain := strings.TrimRight(rest[:len(rest)-len(strings.TrimLeftFunc(rest, inDomain))], ".-")
	if start == at || !strings.Contains(domain, ".") || strings.Contains(domain, "..") {
		return span{plain, at, at + 1}
	}
	return span{address, start, at + 1 + len(domain)}
}

func isLatin(r rune) bool   { return unicode.Is(unicode.Latin, r) }
func inDomain(r rune) bool  { return isLatin(r) || unicode.IsDigit(r) || r == '.' || r == '-' }
func inMailbox(r rune) bool { return inDomain(r) || r == '_' || r == '+' || r == '%' }

// inURL stops at punctuation outside ASCII, since Chinese and Japanese put no
// space after a link.
func inURL(r rune) bool {
	if r < utf8.RuneSelf {
		return r > ' ' && r != '<' && r != '>' && r != '`'
	}
	return !unicode.IsSpace(r) && !unicode.IsPunct(r)
}

// CodeEnd returns the offset after the code that the backticks at start open,
// or after those backticks if they open none.
func CodeEnd(text string, start int) int { return codeAt(text, start).end }
