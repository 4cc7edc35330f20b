package meter

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"postern/internal/provider"
	"postern/internal/secret"
)

// keyHeaders are where clients put an API key.
var keyHeaders = []string{"X-Api-Key", "Authorization", "X-Goog-Api-Key", "Api-Key"}

// A request is what a child asks for. Its path is /PROVIDER/... or /KEY/PROVIDER/...
type request struct {
	api  *provider.Provider // Nil if the path names none.
	key  secret.Value       // Empty if it has no agent key.
	path string             // The rest, which is added to the provider's address. It is not escaped.
}

func parseRequest(r *http.Request) (q request) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	offered := []string{first}
	if strings.HasPrefix(first, secret.AgentKeyPrefix) {
		first, rest, _ = strings.Cut(rest, "/")
	}
	for _, name := range keyHeaders {
		offered = append(offered, strings.TrimPrefix(r.Header.Get(name), "Bearer "))
	}
	offered = append(offered, r.URL.Query().Get("key"))
	if i := slices.IndexFunc(offered, func(key string) bool { return strings.HasPrefix(key, secret.AgentKeyPrefix) }); i >= 0 {
		q.key = secret.Value(offered[i])
	}
	if i := slices.IndexFunc(provider.All, func(api *provider.Provider) bool { return api.Name == first }); i >= 0 {
		q.api = provider.All[i]
	}
	q.path = "/" + rest
	return q
}

var (
	// unsafePath matches a ".." as any server might read one, and a "%", which a server that unescapes twice could make one of.
	unsafePath  = regexp.MustCompile(`[/\\]\.\.([/\\;]|$)|%`)
	freePath    = regexp.MustCompile(`(/count_tokens|/input_tokens|:countTokens)$|^/api/event_logging/`)
	modelInPath = regexp.MustCompile(`/models/([^/:]+):`)
)

// leavesAddress reports whether the path could lead outside the provider's address.
func (q request) leavesAddress() bool { return unsafePath.MatchString(q.path) }

// isBillable reports whether the provider may charge for the request.
func (q request) isBillable(method string) bool {
	return method == http.MethodPost && !freePath.MatchString(q.path)
}

// dialect returns how to read the answer. Each provider also imitates OpenAI's chat completions.
func (q request) dialect() dialect {
	switch {
	case strings.HasSuffix(q.path, "/chat/completions"):
	case q.api == provider.Anthropic, strings.HasSuffix(q.path, "/messages"):
		return readAnthropic
	case q.api == provider.Gemini:
		return readGemini
	}
	return readOpenAI
}

// model returns the model that the path names, if it names one.
func (q request) model() string {
	if m := modelInPath.FindStringSubmatch(q.path); m != nil {
		return m[1]
	}
	return ""
}
