package profiles

import (
	"net/url"
	"regexp"
	"strings"

	"postern/internal/secret"
	"postern/internal/setting"
)

// secretNames has the values that are masked on the way out, each with its setting's name.
type secretNames map[secret.Value]string

var (
	// credentialName adds to the names that package setting takes for secrets. Adding
	// them there would refuse the ${NAME} references that a home may have.
	credentialName = regexp.MustCompile(`(?i)_(AUTH|AUTHORIZATION|COOKIE|CREDENTIALS?|PAT|PWD?)$|WEBHOOK(_URL)?$`)
	urlLogin       = regexp.MustCompile(`://([^/@\s:]*)(?::([^/\s]+))?@`)
	urlParameter   = regexp.MustCompile(`(?i)[?&; ][\w-]*(?:key|token|secret|password|pwd|sig|signature)=([^&;#\s]+)`)

	// A person chooses a password, so any word or number may be one.
	passwordName = regexp.MustCompile(`(?i)(PASS(WORD|WD|PHRASE)?|_PWD?|SECRET)[_\d]*$`)
	// A name such as KEY_FILE or X-Title describes something, and holds no secret. The
	// second list is for headers only, since API_KEY_BETA and GITHUB_TOKEN_AGENT do hold one.
	descriptiveName = regexp.MustCompile(`(?i)(^|[_-])(FILE|PATH|DIR|NAME|TYPE|VERSION)$|(^|-)(TITLE|REFERER|ACCEPT|AGENT|BETA|MODEL)$`)
	wordOrNumber    = regexp.MustCompile(`^(\pL[\p{Ll}_]{0,10}|[\p{Lu}_]{1,11}|[\d.,_]{1,11}[a-z]{0,2})$`)
	// Base64 may begin with a slash too, but has capitals and no dot.
	filePath    = regexp.MustCompile(`^[~.]*/([a-z0-9_-]+/[a-z0-9_/-]+|[\w/-]*\.[\w./-]+)$`)
	placeholder = regexp.MustCompile(`(?i)^(\*+|x+|(sk-)?(not?[_ -]?(key[_ -])?(needed|required|used|set)|placeholder|dummy)|` +
		`password|secret|change[_-]?(me|it)|example|default|disabled|enabled|required|unused|postgres|ollama|lm-studio)$`)
)

// addScope adds the secrets of every layer of s.
func (n secretNames) addScope(s *setting.Scope) {
	for _, h := range keyHeaders.Get(s) {
		for _, v := range headerSecrets([]Header{h}) {
			n.add(keyHeaders.Name, h.Name, v.Reveal())
		}
	}
	for _, v := range s.All() {
		if v.Key != keyHeaders.Name && (v.Secret || credentialName.MatchString(v.Key)) {
			n.add(v.Key, v.Key, v.Text)
		}
		n.addFromURLs(v)
	}
}

// addFromURLs adds the credentials in a value's URLs, which may be printed without the rest.
func (n secretNames) addFromURLs(v setting.Value) {
	add := func(role, text string) {
		n.add(v.Key, role, text)
		if decoded, err := url.PathUnescape(text); err == nil {
			n.add(v.Key, role, decoded)
		}
	}
	for _, m := range urlLogin.FindAllStringSubmatch(v.Text, -1) {
		const shortestToken = 20 // A shorter user is a name.
		if add("PASSWORD", m[2]); len(m[1]) >= shortestToken {
			add("TOKEN", m[1])
		}
	}
	for _, m := range urlParameter.FindAllStringSubmatch(v.Text, -1) {
		add("TOKEN", m[1])
	}
}

// add adds a setting's value, unless it would occur in ordinary text. role is
// the name that tells what the value is for: the setting's own, or a header's.
func (n secretNames) add(key, role, text string) {
	text = strings.TrimSpace(text)
	ordinary := placeholder.MatchString(text) || filePath.MatchString(text) || descriptiveName.MatchString(role) ||
		wordOrNumber.MatchString(text) && !passwordName.MatchString(role)
	// Of two names for one value the first in the alphabet is kept, since they come in no order.
	if old, ok := n[secret.Value(text)]; !ordinary && (!ok || key < old) {
		n[secret.Value(text)] = key
	}
}
