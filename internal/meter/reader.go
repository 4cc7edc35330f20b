package meter

import "github.com/tidwall/gjson"

// maxEvent bounds the memory of one call. A larger event passes unread.
const maxEvent = 8 << 20

// A reader finds the usage in an answer, however that is cut into pieces. The answer is
// server-sent events, or JSON: one object, or many in an array. It keeps one event at a time.
type reader struct {
	dialect dialect
	report  report

	begun, isStream bool
	line            line
	object          object
}

func (r *reader) feed(piece []byte) {
	for _, c := range piece {
		if !r.begun {
			r.begun, r.isStream = c > ' ', c != '{' && c != '['
		}
		if r.isStream {
			isData, endsEvent := r.line.next(c)
			if endsEvent { // So a broken event does not spoil the next.
				r.object.reset()
			}
			if !isData {
				continue
			}
		}
		if event := r.object.next(c); event != nil {
			r.dialect(&r.report, gjson.ParseBytes(event))
		}
	}
}

// A line is the position in the current line of a stream of server-sent events.
type line struct {
	column  int  // It stops counting after the field's name.
	other   bool // The field is not data.
	afterCR bool
}

// next reports whether a byte is data, and whether it ends the empty line after an event.
func (l *line) next(c byte) (isData, endsEvent bool) {
	const field = "data:"
	switch {
	case c == '\n' || c == '\r':
		endsEvent = l.column == 0 && (c == '\r' || !l.afterCR)
		*l = line{afterCR: c == '\r'}
		return false, endsEvent
	case l.column < len(field):
		l.other = l.other || c != field[l.column]
		l.column++
		return false, false
	}
	return !l.other, false
}

// An object collects one JSON object, and passes over what lies between objects.
type object struct {
	text              []byte
	depth             int
	inString, escaped bool
}

// next returns the object if a byte completes it. The result is valid until the next call.
func (o *object) next(c byte) []byte {
	switch {
	case o.depth == 0 && c != '{':
		return nil
	case o.escaped:
		o.escaped = false
	case o.inString:
		o.inString, o.escaped = c != '"', c == '\\'
	case c == '"':
		o.inString = true
	case c == '{':
		o.depth++
	case c == '}':
		o.depth--
	}
	if len(o.text) <= maxEvent {
		o.text = append(o.text, c)
	}
	if o.depth > 0 {
		return nil
	}
	text := o.text
	if o.reset(); len(text) > maxEvent {
		return nil
	}
	return text
}

func (o *object) reset() { *o = object{text: o.text[:0]} }
