package script

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A line is one canned answer.
type line struct {
	cue   string // Folded; empty in a plain line.
	steps []step
	reply string
}

var (
	cued      = regexp.MustCompile(`(?i)^when\b(.*?)=>(.*)$`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\#`, "#")
)

func parse(file, text string) ([]line, error) {
	var lines []line
	for i, source := range strings.Split(text, "\n") {
		source = strings.TrimSpace(source)
		if source == "" || source[0] == '#' {
			continue
		}
		l, err := parseLine(source)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		lines = append(lines, l)
	}
	return lines, nil
}

func parseLine(source string) (line, error) {
	var l line
	if m := cued.FindStringSubmatch(source); m != nil {
		l.cue, source = fold(m[1]), strings.TrimSpace(m[2])
		if l.cue == "" {
			return line{}, errors.New("nothing stands between when and =>; write when TEXT => REPLY")
		}
	} else if strings.HasPrefix(source, "when ") {
		return line{}, errors.New("=> is missing; write when TEXT => REPLY, or start a plain line with a capital When")
	}

	for {
		s, rest, err := cutStep(source)
		if err != nil {
			return line{}, err
		} else if s == nil {
			break
		}
		l.steps, source = append(l.steps, *s), rest
	}
	if source == "" {
		return line{}, errors.New("the reply is missing; write one on this line, or NO_REPLY to say nothing")
	}
	l.reply = unescaper.Replace(source)
	return l, nil
}
