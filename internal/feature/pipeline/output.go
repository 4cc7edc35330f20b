package pipeline

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/secret"
	"postern/internal/terminal"
)

// overwritten is what a carriage return takes back, as in a progress bar.
var overwritten = regexp.MustCompile(`(?m)^.*\r(.)`)

// An output reads what one job has printed, as text that is safe to show.
type output struct {
	runner  Runner
	job     string
	secrets []secret.Value
	// noting runs first, to learn the names of the secrets that the job has printed.
	noting secret.Redactor
}

func newOutput(r Runner, job string, secrets []secret.Value) output {
	o := output{runner: r, job: job}
	o.addSecrets(secrets)
	return o
}

// addSecrets adds to the secrets that o masks.
func (o *output) addSecrets(secrets []secret.Value) {
	for _, s := range secrets {
		// Line by line, since a key in PEM may be cut or have its line ends changed.
		for line := range strings.Lines(s.Reveal()) {
			if line := secret.Value(strings.TrimSpace(line)); !slices.Contains(o.secrets, line) {
				o.secrets = append(o.secrets, line)
			}
		}
	}
}

func (o output) size() (int64, error) {
	_, size, err := o.runner.Output(o.job, 0, 0)
	return size, err
}

// read returns part of the output. final means that the job will print no more.
func (o output) read(from, limit int64, final bool) (string, error) {
	data, size, err := o.runner.Output(o.job, from, limit)
	text := o.clean(data)
	if from > 0 {
		if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
			text = rest
		} else {
			text = o.trimPartialSecretStart(text)
		}
	}
	if !final || from+limit < size {
		text = o.trimPartialSecretEnd(text)
	}
	return text, err
}

// last returns the end of the output.
func (o output) last(limit int64, final bool) (string, error) {
	size, err := o.size()
	if err != nil {
		return "", err
	}
	return o.read(max(size-limit, 0), limit, final)
}

func (o output) clean(data []byte) string {
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune("\n\r\t", r) {
			return -1
		}
		return r
	}, terminal.Plain(data))
	text = strings.ReplaceAll(secret.Redact(o.noting.Redact(text), o.secrets), "\r\n", "\n")
	return strings.ReplaceAll(overwritten.ReplaceAllString(text, "$1"), "\r", "")
}

// trimPartialSecretEnd leaves out what may be the start of a secret, which Redact cannot recognise.
func (o output) trimPartialSecretEnd(text string) string {
	partial := 0
	for _, s := range o.secrets {
		for n := min(len(s), len(text)); n > partial; n-- {
			if strings.HasSuffix(text, s.Reveal()[:n]) {
				partial = n
			}
		}
	}
	return strings.ToValidUTF8(o.noting.Partial(text[:len(text)-partial]), "")
}

// trimPartialSecretStart leaves out what may be the end of a secret.
func (o output) trimPartialSecretStart(text string) string {
	text, partial := strings.TrimLeft(text, "\uFFFD"), 0
	for _, s := range o.secrets {
		for n := min(len(s), len(text)); n > partial; n-- {
			if strings.HasSuffix(s.Reveal(), text[:n]) {
				partial = n
			}
		}
	}
	return strings.ToValidUTF8(text[partial:], "")
}

// chunk is the most that next reads at once.
const chunk = 256 << 10

// next returns the whole lines from an offset on, and where they end. It cuts
// a line only if that is longer than a chunk, or is the last of a final output.
func (o output) next(from int64, final bool) (text string, to int64, _ error) {
	data, size, err := o.runner.Output(o.job, from, chunk)
	if !final || from+chunk < size {
		if end := bytes.LastIndexByte(data, '\n') + 1; end > 0 || len(data) < chunk {
			data = data[:end]
		} else {
			data = data[:o.safeCut(data)]
		}
	}
	return o.clean(data), from + int64(len(data)), err
}

// safeCut returns where to cut a long line, so that no secret and no character is split.
func (o output) safeCut(line []byte) int {
	const margin = 4 << 10 // Longer than any line of a secret.
	cut := len(line) - margin
	for _, s := range o.secrets {
		from := max(cut-len(s)+1, 0)
		if at := from + bytes.Index(line[from:], []byte(s.Reveal())); at >= from && at < cut {
			cut = at
		}
	}
	for least := max(cut-utf8.UTFMax, 0); cut > least && !utf8.RuneStart(line[cut]); {
		cut--
	}
	return max(cut, 1)
}
