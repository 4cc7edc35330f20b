package fit

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/adapters"
)

const (
	framingTokens = 32   // What a chat template and the headings add to a prompt.
	lineTokens    = 4    // What they add to each message.
	imageTokens   = 1000 // Providers scale images down, so their bytes say little.
	toolBytes     = 3    // In each token of a tool's description, whose runs of JSON punctuation estimate would overcount.
)

// Tokens estimates the size of a turn's prompt. It leans high, because some servers cut what does not fit.
func Tokens(turn adapters.Turn) int64 {
	total := fixedTokens(turn)
	for _, lines := range [][]adapters.Line{turn.Earlier, turn.New} {
		for _, line := range lines {
			total += tokensOf(line)
		}
	}
	return total
}

// fixedTokens is the part of a prompt that stays the same from turn to turn.
func fixedTokens(turn adapters.Turn) int64 {
	total := framingTokens + estimate(turn.Instructions) + tokensOf(turn.Place)
	if turn.Tools != nil {
		for _, tool := range turn.Tools.List() {
			total += lineTokens + int64(len(tool.Name)+len(tool.Description)+len(tool.Schema))/toolBytes
		}
	}
	return total
}

func tokensOf(line adapters.Line) int64 {
	total := lineTokens + estimate(line.Author) + estimate(line.Text)
	for _, file := range line.Files {
		if isImage(file) {
			total += imageTokens
		}
	}
	return total
}

func isImage(f adapters.File) bool { return strings.HasPrefix(f.Type, "image/") }

// estimate counts by the kind of character. A count of bytes would do for English,
// but a log, a table of numbers or Chinese has up to four times the tokens in a byte.
// For English the result is about 1.3 times the count of Llama 3 or Qwen 3, and for base64 0.8 times.
func estimate(text string) int64 {
	const token = 20 // So that the shares below are whole numbers.
	var total int64
	last := ' '
	for _, r := range text {
		switch {
		case r == ' ' && last != ' ': // It joins the next word.
		case r == ' ':
			total += token / 4
		case r == '\n': // With the indent that follows it in a prompt.
			total += 2 * token
		case r >= utf8.RuneSelf:
			total += [...]int64{2: token * 3 / 5, 3: token * 5 / 4, 4: token * 3}[utf8.RuneLen(r)]
		case !unicode.IsLetter(r): // Many models have a token for each digit.
			total += token
		case !unicode.IsLetter(last), unicode.IsUpper(r) && unicode.IsLower(last): // A word begins.
			total += token * 3 / 4
		case unicode.IsUpper(r), unicode.IsUpper(last):
			total += token * 2 / 5
		default:
			total += token * 3 / 20
		}
		last = r
	}
	return (total + token - 1) / token
}
