package remote

const (
	MaxOpenCalls = maxOpenCalls
	MaxTasks     = maxTasks
)

var ErrOverShare = errOverShare

func (h *Hub) SetShare(bytes int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.share = bytes
}

func (h *Hub) Tasks(node string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.peer(node).tasks)
}
