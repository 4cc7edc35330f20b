package profiles

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"postern/internal/secret"
	"postern/internal/setting"
)

// A Header goes with every request to an agent's server.
type Header struct {
	Name  string
	Value secret.Value
}

var (
	headerName = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	// A comma or a semicolon ends a header only before the next one's name and
	// sign, so that "Cookie: a=1; b=2" and a list of URLs stay whole.
	nextHeader = map[string]*regexp.Regexp{
		":": regexp.MustCompile(`[,;]\s*([A-Za-z][\w.-]*\s*:(?:[^/]|/[^/]|/?$))`),
		"=": regexp.MustCompile(`[,;]\s*([A-Za-z][\w.-]*\s*=)`),
	}
	ownHeaders = []string{"Connection", "Content-Length", "Content-Type", "Host", "Transfer-Encoding", "X-Postern-Turn"}

	errHeaderList = errors.New("write Name: value, with commas between headers, or a JSON object of strings")
	errHeaderLine = errors.New("keep it on one line, with commas between headers")
)

func parseHeaderName(text string) (string, error) {
	name := strings.TrimSpace(text)
	switch {
	case !headerName.MatchString(name):
		return "", errors.New("use a header's bare name, such as X-Session-Id")
	case slices.Contains(ownHeaders, textproto.CanonicalMIMEHeaderKey(name)):
		return "", fmt.Errorf("leave out the headers that Postern sets: %s", strings.Join(ownHeaders, ", "))
	}
	return name, nil
}

func parseHeaders(text string) ([]Header, error) {
	split := splitHeaders
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") {
		split = decodeHeaders
	}
	headers, err := split(text)
	if err != nil {
		return nil, err
	}
	for i, h := range headers {
		if headers[i].Name, err = parseHeaderName(h.Name); err != nil {
			return nil, fmt.Errorf("in header %d, %w", i+1, err)
		}
		if credentialHeader.MatchString(h.Name) && !strings.ContainsAny(h.Value.Reveal(), "\r\n") {
			if h.Value, err = setting.Secret().Parse(h.Value.Reveal()); err != nil {
				return nil, fmt.Errorf("in the value of header %d, %w", i+1, err)
			}
			headers[i].Value = h.Value
		}
		switch {
		case h.Value == "":
			return nil, fmt.Errorf("header %d has no value; give it one, or leave it out", i+1)
		case strings.ContainsFunc(h.Value.Reveal(), unicode.IsControl):
			return nil, errHeaderLine
		case slices.ContainsFunc(headers[:i], func(o Header) bool { return strings.EqualFold(o.Name, headers[i].Name) }):
			return nil, fmt.Errorf("header %d repeats an earlier name; give each header once", i+1)
		}
	}
	return headers, nil
}

// credentialHeader matches the names of the headers that hold a key. Others, such as a title, may hold any text.
var credentialHeader = regexp.MustCompile(`(?i)auth|key|token|secret`)

// splitHeaders reads "A: 1, B: 2" or "A=1,B=2". The first sign tells which.
func splitHeaders(text string) (headers []Header, _ error) {
	if strings.ContainsAny(text, "\r\n") {
		return nil, errHeaderLine
	}
	first := strings.IndexAny(text, ":=")
	if first < 0 {
		return nil, errHeaderList
	}
	sign := text[first : first+1]
	for line := range strings.Lines(nextHeader[sign].ReplaceAllString(strings.TrimRight(text, ",;"), "\n$1")) {
		name, value, ok := strings.Cut(line, sign)
		if !ok {
			return nil, errHeaderList
		}
		headers = append(headers, Header{name, secret.Value(strings.TrimSpace(value))})
	}
	return headers, nil
}

func decodeHeaders(text string) (headers []Header, _ error) {
	var values map[string]secret.Value
	if json.Unmarshal([]byte(text), &values) != nil { // Its error may quote a secret.
		return nil, errHeaderList
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		headers = append(headers, Header{name, values[name]})
	}
	return headers, nil
}

func formatHeaders(headers []Header) string {
	var items []string
	for _, h := range headers {
		items = append(items, h.Name+": "+h.Value.Reveal())
	}
	return strings.Join(items, ", ")
}

// credentials is the value of an Authorization header, which a server may quote without its scheme.
var credentials = regexp.MustCompile(`(?i)^(?:bearer|basic|token) +(\S+)$`)

func headerSecrets(headers []Header) (secrets []secret.Value) {
	for _, h := range headers {
		secrets = append(secrets, h.Value)
		if m := credentials.FindStringSubmatch(h.Value.Reveal()); m != nil {
			secrets = append(secrets, secret.Value(m[1]))
		}
	}
	return secrets
}
