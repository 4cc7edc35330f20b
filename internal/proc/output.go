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

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if len(b.bytes)+len(p) > b.limit {
		b.overflow()
		return 0, ErrOutputLimit
	}
	b.bytes = append(b.bytes, p...)
	if b.watch != nil {
		b.watch(p)
	}
	return len(p), nil
}

// A tailBuffer keeps the last tailSize bytes written to it.
type tailBuffer struct{ bytes []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.bytes = append(b.bytes, p...)
	b.bytes = b.bytes[max(0, len(b.bytes)-tailSize):]
	return len(p), nil
}
