package transcribe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"postern/internal/cost"
)

// maxText bounds a transcript, in characters. It is twice what a fast speaker says in the longest note.
const maxText = 24_000

// An answer is the server's response, read to its end.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// text returns the transcript, or why there is none. whisper.cpp gives some of its errors with status 200.
func (a answer) text() (string, error) {
	text := gjson.GetBytes(a.body, "text")
	switch {
	case a.status != http.StatusOK || a.complaint() != "":
		return "", fmt.Errorf("the transcription server answered %d; %s%s", a.status, a.remedy(), strings.TrimSuffix(". It says: "+a.complaint(), ". It says: "))
	case text.Type != gjson.String || !gjson.ValidBytes(a.body):
		return "", errors.New("the server's answer is no transcript; check " + keyURL.Name)
	case utf8.RuneCountInString(text.Str) > maxText:
		return "", fmt.Errorf("the transcript has more than %d characters, so the model has probably repeated itself; send the note again", maxText)
	}
	return text.Str, nil
}

// complaint returns the server's own words for an error, or "".
func (a answer) complaint() string {
	if !gjson.ValidBytes(a.body) {
		if a.status == http.StatusOK || bytes.HasPrefix(bytes.TrimSpace(a.body), []byte("<")) {
			return ""
		}
		return string(a.body)
	}
	for _, field := range gjson.GetManyBytes(a.body, "error.message", "error", "detail.0.msg", "detail") {
		if field.Str != "" {
			return field.Str
		}
	}
	return ""
}

func (a answer) remedy() string {
	switch {
	case a.status == http.StatusUnauthorized, a.status == http.StatusForbidden:
		return "check " + keyAPIKey.Name
	case a.status == http.StatusNotFound, a.status == http.StatusMethodNotAllowed, a.status/100 == 3:
		return "check " + keyURL.Name + " and " + keyModel.Name
	case a.status == http.StatusTooManyRequests, a.status == http.StatusPaymentRequired:
		return "check the account's credit and rate limit"
	case a.status == http.StatusRequestEntityTooLarge:
		return "send a shorter note"
	case a.status >= http.StatusInternalServerError:
		return "try again, or see its log"
	}
	return "check " + keyModel.Name + ", and that it reads Ogg Opus (whisper.cpp needs --convert)"
}

// usage returns the tokens and the cost, where the server reports them. LiteLLM has the cost in a header.
func (a answer) usage(model string) cost.Usage {
	u := cost.FromOpenAI(gjson.GetBytes(a.body, "usage"))
	if dollars, err := strconv.ParseFloat(a.header.Get("X-Litellm-Response-Cost"), 64); err == nil && dollars > 0 && !u.Reported {
		u.Cost, u.Reported = cost.FromDollars(dollars), true
	}
	u.Model = model
	return u
}

// length returns how much audio the server charges for, or zero if it does not say.
func (a answer) length() time.Duration {
	const longest = 1e6 // So that a Duration cannot overflow.
	seconds := cmp.Or(gjson.GetBytes(a.body, "usage.seconds").Num, gjson.GetBytes(a.body, "duration").Num)
	return time.Duration(min(max(seconds, 0), longest) * float64(time.Second))
}

var (
	// Whisper writes sounds that are not speech as [BLANK_AUDIO], (wind blowing) or *cough*.
	soundTag   = regexp.MustCompile(`\[ ?[A-Z_ ]{4,}\]`)
	onlySounds = regexp.MustCompile(`^(\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[^\pL\pN])*$`)
	// It has learnt from subtitles to put a dash or arrows before a speaker's words, or quotes around them.
	speakerMark = regexp.MustCompile(`^(>+|[-–—]+ |\.{3}|…) ?`)
	quoted      = regexp.MustCompile(`^["“]([^"“”]*)["”]\.?$`)
)

// words returns only what was said, as one line.
func words(transcript string) string {
	text := soundTag.ReplaceAllString(strings.ToValidUTF8(transcript, ""), " ")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if onlySounds.MatchString(text) {
		return ""
	}
	return quoted.ReplaceAllString(speakerMark.ReplaceAllString(text, ""), "$1")
}
