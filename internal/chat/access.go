package chat

// Rights is a set of things that someone may do in a channel. It is zero if they may not view the channel.
type Rights uint8

// The rights.
const (
	MayView Rights = 1 << iota
	MayRead
	MayPost
	MayAttach
	MayReact
	MayOpenThreads

	AllRights = MayOpenThreads<<1 - 1
)

// String names a single right, as in "they may not post".
func (r Rights) String() string {
	return map[Rights]string{
		MayView: "look", MayRead: "read earlier messages", MayPost: "post", MayAttach: "attach files", MayReact: "react", MayOpenThreads: "open threads",
	}[r]
}

// Access is how one user stands to one channel of a server.
type Access struct {
	Rights        Rights
	Member        bool // The user is in the server. A webhook never is.
	PrivateThread bool
}
