package meter

import (
	"io"
	"sync"

	"github.com/tidwall/gjson"
)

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
