package envfile

import (
	"errors"
	"regexp"
	"strings"
)

// Placeholders start with NUL, which Parse refuses in a file, so that no value
// can be mistaken for one.
const (
	backslash = "\x00b"
	dollar    = "\x00d" // Stays a dollar sign.
	refStart  = "\x00o" // A dollar sign that may open a reference.
	quote     = "\x00q"
)

var (
	protectBare   = strings.NewReplacer(`$`, refStart)
	protectSingle = strings.NewReplacer(`\`, backslash)
	// \n and \r are left for godotenv to unescape.
	protectDouble = strings.NewReplacer(
		`\n`, `\n`, `\r`, `\r`, `\\`, backslash, `\"`, quote, `\$`, dollar, `\`, backslash, `$`, refStart)
	restore = strings.NewReplacer(backslash, `\`, dollar, `$`, refStart, `$`, quote, `"`)

	reference = regexp.MustCompile(refStart + `\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

	errUnset = errors.New("a ${NAME} here is not set; set it on an earlier line, write ${NAME:-default}, " +
		"or put the value in single quotes to keep it as typed")
	errNested = errors.New("a ${NAME} stands inside another's default; give the inner one a line of its own")
	errGrown  = errors.New("${NAME} references add more than 1 MiB to the file; use fewer")
)

// protect puts placeholders for the characters that godotenv would change.
func protect(value string) string {
	switch {
	case strings.HasPrefix(value, `"`):
		return protectDouble.Replace(value)
	case strings.HasPrefix(value, `'`):
		return protectSingle.Replace(value)
	default:
		return protectBare.Replace(value)
	}
}

// references expands ${NAME} and ${NAME:-default} through one file.
type references struct {
	earlier map[string]string
	outside Outside
	added   int // Bytes so far: each line could double the one before.
}

// expand turns the entry's protected value into its final one.
func (r *references) expand(entry *Entry) (err error) {
	expanded := reference.ReplaceAllStringFunc(entry.Value, func(ref string) (value string) {
		if err == nil {
			m := reference.FindStringSubmatch(ref)
			entry.Uses = append(entry.Uses, m[1])
			value, err = r.resolve(m[1], m[2])
		}
		return value
	})
	entry.Value = restore.Replace(expanded)
	r.earlier[entry.Key] = entry.Value
	return err
}

func (r *references) resolve(name, suffix string) (value string, err error) {
	fallback, hasFallback := strings.CutPrefix(suffix, ":-")
	if strings.Contains(fallback, refStart+"{") {
		return "", errNested
	}
	value, ok := r.earlier[name]
	if !ok {
		if value, ok, err = r.outside(name); err != nil {
			return "", err
		}
	}
	r.added += len(value)
	switch {
	case r.added > maxSize:
		return "", errGrown
	case value == "" && hasFallback:
		return fallback, nil
	case !ok:
		return "", errUnset
	}
	return value, nil
}
