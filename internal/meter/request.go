package meter

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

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
	// parentSegment is a ".." as any server might read one.
	parentSegment = regexp.MustCompile(`[/\\]\.\.([/\\;]|$)|%`)
	freePath      = regexp.MustCompile(`(/count_tokens|/input_tokens|:countTokens)$|^/api/event_logging/`)
	modelInPath   = regexp.MustCompile(`/models/([^/:]+):`)
)

// leavesAddress reports whether the path could lead outside the provider's address.
func (q request) leavesAddress() bool { return parentSegment.MatchString(q.path) }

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

// promptStart is how much of a request's body is kept, to find the model in it.
const promptStart = 4 << 10

// A prompt is the body of a request, measured as it is sent.
type prompt struct {
	io.ReadCloser
	ended bool

	mu    sync.Mutex
	size  int64
	start []byte
}

func (p *prompt) Read(b []byte) (int, error) {
	// The server closes the body when the answer begins, and the transport may look for its end only after that.
	if p.ended {
		return 0, io.EOF
	}
	n, err := p.ReadCloser.Read(b)
	p.ended = err == io.EOF
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size += int64(n)
	p.start = append(p.start, b[:min(n, promptStart-len(p.start))]...)
	return n, err
}

// sent returns how many bytes have been sent, and the model that they name at their start.
func (p *prompt) sent() (size int64, model string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.size, gjson.GetBytes(p.start, "model").Str
}
