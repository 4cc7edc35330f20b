package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

var archiveMinutes = []int{60, 1440, 4320, 10080}

type threadState struct {
	Archived       bool   `json:"archived"`
	Locked         bool   `json:"locked"`
	ArchiveMinutes int    `json:"auto_archive_duration"`
	ArchivedAt     string `json:"archive_timestamp"` // when Archived last changed
	CreatedAt      string `json:"create_timestamp"`
}

type wireThread struct {
	ParentID     string       `json:"parent_id"`
	OwnerID      string       `json:"owner_id"`
	State        threadState  `json:"thread_metadata"`
	MessageCount int          `json:"message_count"`
	MemberCount  int          `json:"member_count"`
	TotalSent    int          `json:"total_message_sent"`
	NewlyCreated bool         `json:"newly_created,omitempty"`
	Message      *wireMessage `json:"message,omitempty"` // of a forum post just made
}

func (ch *channel) wireThread() *wireThread {
	return &wireThread{
		ParentID: ch.parent.id, OwnerID: ch.ownerID, State: ch.state,
		MessageCount: len(ch.history), MemberCount: len(ch.members), TotalSent: ch.sent,
	}
}

type threadRequest struct {
	Name           string `json:"name"`
	Type           int    `json:"type"`
	ArchiveMinutes int    `json:"auto_archive_duration"`
	Message        *draft `json:"message"`
}

func (req threadRequest) check() error {
	switch {
	case req.ArchiveMinutes != 0 && !slices.Contains(archiveMinutes, req.ArchiveMinutes):
		return notAChoice("auto_archive_duration", archiveMinutes)
	case req.Type != 0 && req.Type != channelPublicThread && req.Type != channelPrivateThread:
		return notAChoice("type", []int{channelPublicThread, channelPrivateThread})
	default:
		return checkText("name", strings.TrimSpace(req.Name), 1, 100)
	}
}

func (s *Server) addThread(parent *channel, id, ownerID string, kind int, req threadRequest) *channel {
	now := timestamp(time.Now())
	ch := &channel{
		id: id, name: strings.TrimSpace(req.Name), kind: kind, guild: parent.guild, parent: parent, ownerID: ownerID,
		members: map[string]*user{},
		state:   threadState{ArchiveMinutes: cmp.Or(req.ArchiveMinutes, 1440), ArchivedAt: now, CreatedAt: now},
	}
	if owner, err := s.user(ownerID); err == nil {
		ch.members[ownerID] = owner
	}
	s.channels[id] = ch
	ch.guild.channels = append(ch.guild.channels, ch)
	s.noteActivity(ch)
	s.announceChannel("CREATE", ch)
	return ch
}

// startThread opens a thread in a text channel, from a message if one is given.
func (s *Server) startThread(u *user, parent *channel, from *message, req threadRequest) (*channel, error) {
	if parent.kind != channelText {
		return nil, errChannelType
	}
	if err := cmp.Or(parent.require(u, CreateThreads), req.check()); err != nil {
		return nil, err
	}
	if from == nil {
		ch := s.addThread(parent, s.ids.next(), u.ID, cmp.Or(req.Type, channelPrivateThread), req)
		if ch.kind == channelPublicThread {
			s.postSystemMessage(parent, u, messageThreadCreated, ch.name, &reference{ChannelID: jsonID(ch.id), GuildID: jsonID(ch.guildID())})
		}
		return ch, nil
	}
	if from.thread != nil {
		return nil, errHasThread
	}
	from.thread = s.addThread(parent, from.id, u.ID, channelPublicThread, req)
	from.flags |= flagHasThread
	s.announceMessage("MESSAGE_UPDATE", from)
	s.postSystemMessage(from.thread, u, messageThreadStarter, "", from.referenceTo(referenceDefault))
	return from.thread, nil
}

// startPost opens a forum post, which shares its ID with its first message.
func (s *Server) startPost(forum *channel, by sender, req threadRequest) (*message, error) {
	if req.Message == nil {
		return nil, required("message")
	}
	if err := req.check(); err != nil {
		return nil, err
	}
	m, err := s.compose(forum, by, req.Message)
	if err != nil {
		return nil, err
	}
	m.channel = s.addThread(forum, m.id, by.author.ID, channelPublicThread, req)
	forum.lastID = m.id
	s.deliver(m)
	return m, nil
}

func (s *Server) createThread(c *call, parent *channel) (any, error) {
	var req threadRequest
	err := c.body.decode(&req)
	if err != nil {
		return nil, err
	}
	c.status = http.StatusCreated
	var from *message
	if id := c.PathValue("message"); id != "" {
		if from, err = s.messageIn(parent, id); err != nil {
			return nil, err
		}
	} else if parent.kind == channelForum {
		return s.createPost(c, parent, req)
	}
	ch, err := s.startThread(c.user, parent, from, req)
	if err != nil {
		return nil, err
	}
	return ch.wire(c.user), nil
}

func (s *Server) createPost(c *call, forum *channel, req threadRequest) (any, error) {
	if req.Message != nil {
		req.Message.uploads = c.body.uploads
	}
	m, err := s.startPost(forum, c.user.sender(), req)
	if err != nil {
		return nil, err
	}
	w := m.channel.wire(c.user)
	w.Message = m.wire(c.user)
	return w, nil
}

func (s *Server) rename(u *user, ch *channel, name string) {
	ch.name = name
	s.announceChannel("UPDATE", ch)
	if ch.parent != nil {
		s.postSystemMessage(ch, u, messageRenamed, name, nil)
	}
}

// patchThread lets a bot do what a thread's creator may; none can manage threads.
func (s *Server) patchThread(c *call, ch *channel) (any, error) {
	var req struct {
		Name     optional[string] `json:"name"`
		Archived optional[bool]   `json:"archived"`
		Locked   optional[bool]   `json:"locked"`
	}
	if err := c.body.decode(&req); err != nil {
		return nil, err
	}
	name, archived, locked := req.Name.or(ch.name), req.Archived.or(ch.state.Archived), req.Locked.or(ch.state.Locked)
	ownersChange := name != ch.name || archived && !ch.state.Archived
	switch {
	case ch.parent == nil, c.user.Bot && (locked || ch.state.Locked || ownersChange && ch.ownerID != c.user.ID):
		return nil, errNoPermission
	case archived && ch.state.Archived && name != ch.name:
		return nil, errArchived
	}
	if err := checkText("name", name, 1, 100); err != nil {
		return nil, err
	}
	if name != ch.name {
		s.rename(c.user, ch, name)
	}
	s.setThreadState(ch, archived, locked)
	return ch.wire(c.user), nil
}

type threadList struct {
	Threads []wireChannel `json:"threads"`
	Members [0]null       `json:"members"`
	HasMore bool          `json:"has_more"`
}

func (g *guild) activeThreads(viewer *user) []wireChannel {
	threads := []wireChannel{}
	for _, ch := range g.channels {
		if ch.parent != nil && !ch.state.Archived && ch.visibleTo(viewer) {
			threads = append(threads, ch.wire(viewer))
		}
	}
	return threads
}

func (s *Server) listActiveThreads(c *call, g *guild) (any, error) {
	return threadList{Threads: g.activeThreads(c.user)}, nil
}

// listArchivedThreads pages by the time of archiving, latest first.
func (s *Server) listArchivedThreads(c *call, parent *channel) (any, error) {
	limit, err := c.pageSize(2)
	if err != nil {
		return nil, err
	}
	if parent.kind != channelText && parent.kind != channelForum {
		return nil, errChannelType
	}
	if !parent.allows(c.user, ReadHistory) {
		return nil, errNoAccess
	}
	before, err := time.Parse(time.RFC3339, cmp.Or(c.URL.Query().Get("before"), "9999-01-01T00:00:00Z"))
	if err != nil {
		return nil, invalid("before", "DATE_TIME_TYPE_PARSE", "Could not parse the value. Should be ISO8601.")
	}
	threads := []wireChannel{}
	for _, ch := range parent.guild.channels {
		if ch.parent == parent && ch.kind == channelPublicThread && ch.state.Archived && ch.state.ArchivedAt < timestamp(before) {
			threads = append(threads, ch.wire(c.user))
		}
	}
	slices.SortFunc(threads, func(a, b wireChannel) int { return strings.Compare(b.State.ArchivedAt, a.State.ArchivedAt) })
	return threadList{Threads: threads[:min(limit, len(threads))], HasMore: len(threads) > limit}, nil
}

func (s *Server) getThreadMember(c *call, thread *channel) (any, error) {
	switch {
	case thread.parent == nil:
		return nil, errChannelType
	case thread.members[c.PathValue("user")] == nil:
		return nil, errUnknownMember
	}
	return struct {
		ID       string `json:"id"`
		UserID   string `json:"user_id"`
		JoinedAt string `json:"join_timestamp"`
		Flags    int    `json:"flags"`
	}{ID: thread.id, UserID: c.PathValue("user"), JoinedAt: thread.state.CreatedAt}, nil
}
