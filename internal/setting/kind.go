package setting

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-shellwords"
)

// Text is any text, as written.
func Text() Kind[string] {
	return Kind[string]{Parse: func(text string) (string, error) { return text, nil }}
}

// Choice is one of two or more words, in any case.
func Choice[T ~string](words ...T) Kind[T] {
	last := len(words) - 1
	names := make([]string, last)
	for i := range names {
		names[i] = string(words[i])
	}
	remedy := fmt.Errorf("use %s or %s", strings.Join(names, ", "), words[last])
	return Kind[T]{
		Parse: func(text string) (T, error) {
			if word := T(fold(text)); slices.Contains(words, word) {
				return word, nil
			}
			return "", remedy
		},
		Format: func(word T) string { return string(word) },
	}
}

// Bool is true or false, yes or no, on or off, 1 or 0.
func Bool() Kind[bool] {
	return Kind[bool]{
		Parse: func(text string) (bool, error) {
			switch fold(text) {
			case "true", "yes", "on", "1":
				return true, nil
			case "false", "no", "off", "0":
				return false, nil
			}
			return false, errors.New("use true or false")
		},
		Format: strconv.FormatBool,
	}
}

// Int is a whole number from least to most.
func Int(least, most int) Kind[int] {
	return Kind[int]{
		Parse: func(text string) (int, error) {
			n, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil || n < least || n > most {
				return 0, fmt.Errorf("use a whole number from %d to %d", least, most)
			}
			return n, nil
		},
		Format: strconv.Itoa,
	}
}

// largeNumber has digits that may be grouped in threes, so that 1,5 is no 15.
var largeNumber = regexp.MustCompile(`^(\d{1,12}|\d{1,3}(?:[,_ ]\d{3}){1,3}) ?([km]?)$`)

// Limit is a large whole number, such as 250000, 250,000 or 250k, or zero for
// no limit, written 0 or off.
func Limit() Kind[int64] {
	units := map[string]int64{"": 1, "k": 1e3, "m": 1e6}
	ungroup := strings.NewReplacer(",", "", "_", "", " ", "")
	return Kind[int64]{
		Parse: func(text string) (int64, error) {
			if fold(text) == "off" {
				return 0, nil
			}
			m := largeNumber.FindStringSubmatch(fold(text))
			if m == nil {
				return 0, errors.New("use a whole number, such as 250000, 250k or 2M, or off")
			}
			n, _ := strconv.ParseInt(ungroup.Replace(m[1]), 10, 64) // At most 12 digits, by the pattern.
			return n * units[m[2]], nil
		},
		Format: func(n int64) string { return strconv.FormatInt(n, 10) },
	}
}

const day = 24 * time.Hour

// leadingDays is the one unit that time.ParseDuration lacks.
var leadingDays = regexp.MustCompile(`^(\d{1,5})d`)

// Duration is a length of time above zero, such as 90s, 1h30m or 7d.
func Duration() Kind[time.Duration] {
	return Kind[time.Duration]{Parse: parseDuration, Format: formatDuration}
}

// DurationOrOff is a Duration, or zero, written 0 or off.
func DurationOrOff() Kind[time.Duration] {
	return Kind[time.Duration]{
		Parse: func(text string) (time.Duration, error) {
			if d, err := time.ParseDuration(text); err == nil && d == 0 || fold(text) == "off" || fold(text) == "0d" {
				return 0, nil
			}
			d, err := parseDuration(text)
			if err != nil {
				return 0, fmt.Errorf("%w, or off", err)
			}
			return d, nil
		},
		Format: formatDuration,
	}
}

func parseDuration(text string) (time.Duration, error) {
	// Units keep their case: 1M may mean a month, and must not pass as a minute.
	text = leadingDays.ReplaceAllStringFunc(strings.TrimSpace(text), func(days string) string {
		n, _ := strconv.Atoi(strings.TrimSuffix(days, "d")) // Digits, by the pattern.
		return strconv.Itoa(n*24) + "h"
	})
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("use a length of time with its unit, such as 90s, 10m, 1h30m or 7d")
	}
	return d, nil
}

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

func formatDuration(d time.Duration) string {
	switch {
	case d == 0:
		return "off"
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return zeroUnits.Replace(d.String())
}

// URL is an http or https address, as written.
func URL() Kind[string] { return Kind[string]{Parse: parseURL} }

// BaseURL is a URL that paths are added to, so it loses a final slash.
func BaseURL() Kind[string] {
	return Kind[string]{
		Parse:  func(text string) (string, error) { return parseURL(strings.TrimRight(text, "/ ")) },
		Format: func(address string) string { return address },
	}
}

func parseURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", errors.New("use a whole address that starts with http:// or https://")
	}
	return text, nil
}

// Address is a host and port to listen on.
func Address() Kind[string] {
	return Kind[string]{Parse: func(text string) (string, error) {
		_, port, err := net.SplitHostPort(text)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil {
			return "", errors.New("use a host and a port, such as 127.0.0.1:8750")
		}
		return text, nil
	}}
}

// Command is a program and its arguments, split as a shell would.
func Command() Kind[[]string] {
	return Kind[[]string]{Parse: func(text string) ([]string, error) {
		parser := &shellwords.Parser{}
		args, err := parser.Parse(text)
		switch {
		case err != nil:
			return nil, errors.New("close every quote, and put quotes around parentheses")
		case parser.Position >= 0: // It stopped at an operator, and would drop the rest.
			return nil, errors.New("no shell runs it, so for | ; & < or > write sh -c '...'")
		case len(args) == 0 || args[0] == "":
			return nil, errors.New("start it with the name of a program")
		}
		return args, nil
	}}
}

// Items splits a list of words at commas, semicolons and white space.
func Items(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;，、", r) || unicode.IsSpace(r) })
}

func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
