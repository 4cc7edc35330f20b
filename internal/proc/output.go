package proc

// tailSize is how much of a child's standard error is kept.
const tailSize = 32 << 10

// A limitedBuffer keeps what is written to it, and calls overflow and fails beyond its limit.
type limitedBuffer struct {
	limit    int
	overflow func()
	watch    func([]byte)
	bytes    []byte
}

func (h *limitedBuffer) Write(p []byte) (int, error) {
	if len(h.bytes)+len(p) > h.limit {
		h.overflow()
		return 0, ErrOutputLimit
	}
	h.bytes = append(h.bytes, p...)
	if h.watch != nil {
		h.watch(p)
	}
	return len(p), nil
}

// A tailBuffer keeps the last tailSize bytes written to it.
type tailBuffer struct{ bytes []byte }

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.bytes = append(t.bytes, p...)
	t.bytes = t.bytes[max(0, len(t.bytes)-tailSize):]
	return len(p), nil
}
