package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"postern/breaker"
)

// maxLine is the most that one transcript may hold, in bytes.
const maxLine = 64 << 20

const example = `{"id": "a", "turns": [{"speaker": "Ada", "text": "Hello"}]}`

// A Transcript is one conversation.
type Transcript struct {
	ID    string
	Turns []breaker.Remark // The first is the starter's message.
	// Labelled is set if someone has judged the conversation. LoopFrom is then
	// the first turn that achieves nothing, or nil if all of it is productive.
	Labelled bool
	LoopFrom *int
}

// Read yields the transcripts of a JSON Lines file in UTF-8, or in UTF-16 with
// a byte order mark. A bad line yields an error that begins with name and the
// line's number, and reading goes on.
func Read(name string, r io.Reader) iter.Seq2[Transcript, error] {
	return func(yield func(Transcript, error) bool) {
		lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())))
		lines.Buffer(nil, maxLine)
		number, empty := 0, true
		for lines.Scan() {
			number++
			// Joining files leaves their byte order marks at the start of lines.
			line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
			if len(line) == 0 {
				continue
			}
			if empty && (line[0] == '[' || string(line) == "{") {
				yield(Transcript{}, fmt.Errorf("%s:%d: this is a JSON array or indented JSON; write one whole transcript on each line, as jq -c '[.] | flatten[]' does", name, number))
				return
			}
			empty = false
			t, err := parse(line, number)
			if err != nil {
				err = fmt.Errorf("%s:%d: %w", name, number, err)
			}
			if !yield(t, err) {
				return
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(Transcript{}, fmt.Errorf("%s:%d: the line is longer than %d MiB, and reading stops here; shorten or remove it", name, number+1, maxLine>>20))
		case err != nil:
			yield(Transcript{}, err)
		case empty:
			yield(Transcript{}, fmt.Errorf("%s holds no transcript; write one on each line, like %s", name, example))
		}
	}
}

// parse reads one line. A transcript without an id goes by the line's number.
func parse(line []byte, number int) (Transcript, error) {
	if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
		return Transcript{}, errors.New("the line is not UTF-8 text; save the file as UTF-8")
	}
	var in struct {
		ID    string `json:"id"`
		Turns []struct {
			Speaker string  `json:"speaker"`
			Text    *string `json:"text"`
		} `json:"turns"`
		LoopFrom json.RawMessage `json:"loop_from"` // Null and absent differ.
	}
	in.ID = strconv.Itoa(number)
	if err := json.Unmarshal(line, &in); err != nil {
		return Transcript{}, fmt.Errorf("%s; write one whole transcript on each line, like %s", describeJSONError(err), example)
	}
	if len(in.Turns) == 0 {
		return Transcript{}, fmt.Errorf(`the transcript has no "turns"; write it like %s`, example)
	}
	t := Transcript{ID: in.ID, Labelled: in.LoopFrom != nil}
	for i, turn := range in.Turns {
		if turn.Text == nil {
			return Transcript{}, fmt.Errorf(`turn %d has no "text"; add it, as "" if nothing was said`, i)
		}
		t.Turns = append(t.Turns, breaker.Remark{Speaker: turn.Speaker, Text: *turn.Text})
	}
	if t.Labelled {
		var err error
		if t.LoopFrom, err = loopFrom(in.LoopFrom, len(t.Turns)); err != nil {
			return Transcript{}, err
		}
	}
	return t, nil
}

// loopFrom reads the index of a turn, or null. It takes 2.0 for 2, as pandas
// writes a column that has nulls in it.
func loopFrom(label json.RawMessage, turns int) (*int, error) {
	var index *float64
	err := json.Unmarshal(label, &index)
	switch {
	case err == nil && index == nil:
		return nil, nil
	case err != nil || *index != math.Trunc(*index) || *index < 0 || *index >= float64(turns):
		return nil, fmt.Errorf(`"loop_from" names no turn; use a whole number from 0 to %d without quotes, or null`, turns-1)
	}
	return new(int(*index)), nil
}

// describeJSONError words a decoding error without the names of Go's types.
func describeJSONError(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return fmt.Sprintf("the line is not JSON (%v)", err)
	case wrong.Field == "":
		return "the line is a JSON " + wrong.Value
	}
	return fmt.Sprintf("%q has an unexpected %s", wrong.Field, wrong.Value)
}
