package discord

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"postern/internal/chat"
)

// guilds holds the state of the servers that the bot is in. It needs no bound,
// since Discord caps the roles, channels and active threads of a server.
type guilds struct {
	directory atomic.Pointer[directory]
	// published is called under mu after each change of directory.
	published func()
	// missed reports that a served server may have undelivered messages. It
	// is called under mu, so that no later message can overtake the report.
	missed func()

	mu          sync.Mutex
	byID        map[chat.ID]*guild
	configured  []chat.ID
	remembered  []chat.ID
	neverAdopts bool // Set for a secondary bot, and if the remembered servers are lost.
	self        chat.ID
	owners      []chat.ID
}

// A directory is an immutable snapshot of one bot's identity, servers and roles.
type directory struct {
	chat.Directory
	joined    []chat.ID           // The servers that Discord has described.
	allowed   []chat.ID           // The configured servers, or else the remembered.
	served    []chat.ID           // The servers that are both joined and allowed.
	botByRole map[chat.ID]chat.ID // The roles that Discord manages for a bot.
}

type guild struct {
	roles    map[chat.ID]role
	channels map[chat.ID]channelInfo // Without the hidden ones and their threads.
	hidden   map[chat.ID]bool        // The channels that the bot may not view.

	owner      chat.ID
	overwrites map[chat.ID][]overwrite // By channel. A thread has none of its own.
}

type role struct {
	ID      chat.ID `json:"id"`
	Name    string  `json:"name"`
	Managed bool    `json:"managed"`
	Tags    struct {
		Bot chat.ID `json:"bot_id"`
	} `json:"tags"`
	Permissions Permissions `json:"permissions,string"`
}

func newGuilds(configured []chat.ID, missed, published func()) *guilds {
	g := &guilds{byID: map[chat.ID]*guild{}, configured: configured, missed: missed, published: published}
	g.directory.Store(new(directory))
	return g
}

func (g *guilds) snapshot() *directory { return g.directory.Load() }

func (g *guilds) allows(id chat.ID) bool { return slices.Contains(g.snapshot().allowed, id) }

// lacks reports whether the bot is known not to be in a server.
func (g *guilds) lacks(id chat.ID) bool {
	joined := g.snapshot().joined
	return len(joined) > 0 && !slices.Contains(joined, id)
}

// change applies f and publishes a new snapshot. A server that is newly served counts as missed.
func (g *guilds) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
	d := &directory{joined: slices.Sorted(maps.Keys(g.byID)), allowed: g.configured, botByRole: map[chat.ID]chat.ID{}}
	d.Self, d.Owners, d.Roles = g.self, g.owners, map[chat.ID]string{}
	if len(d.allowed) == 0 {
		d.allowed = g.remembered
	}
	for _, id := range d.joined {
		if !slices.Contains(d.allowed, id) {
			continue
		}
		if !slices.Contains(g.snapshot().served, id) {
			g.missed()
		}
		d.served = append(d.served, id)
		for _, r := range g.byID[id].roles {
			d.addRole(r)
		}
	}
	g.directory.Store(d)
	g.published()
}

func (d *directory) addRole(r role) {
	if r.Tags.Bot != 0 {
		d.botByRole[r.ID] = r.Tags.Bot
	}
	if r.Tags.Bot == d.Self {
		d.SelfRoles = append(d.SelfRoles, r.ID)
	} else {
		d.Roles[r.ID] = r.Name
	}
}

// configure sets the servers to serve. If none is configured or remembered, it adopts the joined ones.
func (g *guilds) configure(ids []chat.ID) {
	g.change(func() {
		if g.configured = ids; len(ids) == 0 && len(g.remembered) == 0 && !g.neverAdopts {
			g.remembered = g.snapshot().joined
		}
	})
}

// adopted returns the servers to serve whenever none is configured.
func (g *guilds) adopted() []chat.ID {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.remembered
}

func (g *guilds) setIdentity(self chat.ID, owners []chat.ID) {
	g.change(func() { g.self, g.owners = self, owners })
}

func (g *guilds) remember(ids []chat.ID, mayAdopt bool) {
	g.change(func() { g.remembered, g.neverAdopts = ids, !mayAdopt })
}

// adopt makes seen the remembered servers if there are none. A server that the
// configuration leaves out is not adopted, so deleting the setting lets in no stranger.
func (g *guilds) adopt(seen ...chat.ID) {
	g.change(func() {
		if len(g.remembered) > 0 || g.neverAdopts {
			return
		}
		for _, id := range seen {
			if len(g.configured) == 0 || slices.Contains(g.configured, id) {
				g.remembered = append(g.remembered, id)
			}
		}
	})
}

// load replaces all that is known of a server.
func (g *guilds) load(id, owner chat.ID, roles []role, channels []channel) {
	g.change(func() {
		fresh := &guild{roles: map[chat.ID]role{}, channels: map[chat.ID]channelInfo{}, hidden: map[chat.ID]bool{}}
		fresh.owner, fresh.overwrites = owner, map[chat.ID][]overwrite{}
		for _, r := range roles {
			fresh.roles[r.ID] = r
		}
		fresh.put(id, channels)
		g.byID[id] = fresh
		if slices.Contains(g.snapshot().served, id) { // For a newly served server, change calls missed.
			g.missed()
		}
	})
}

// retain forgets the servers for which stays returns false.
func (g *guilds) retain(stays func(chat.ID) bool) {
	g.change(func() { maps.DeleteFunc(g.byID, func(id chat.ID, _ *guild) bool { return !stays(id) }) })
}

// in calls f on a server, if it is loaded.
func (g *guilds) in(id chat.ID, f func(*guild)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if server := g.byID[id]; server != nil {
		f(server)
	}
}

func (g *guilds) putChannels(id chat.ID, channels ...channel) {
	g.in(id, func(server *guild) { server.put(id, channels) })
}

func (server *guild) put(id chat.ID, channels []channel) {
	for _, ch := range channels {
		if ch.hidden() {
			server.drop(ch.ID)
			server.hidden[ch.ID] = true
			continue
		}
		delete(server.hidden, ch.ID)
		if ch.Thread.Archived {
			delete(server.channels, ch.ID)
			continue
		}
		info := ch.info()
		info.Guild, info.last = id, max(info.last, server.channels[ch.ID].last)
		if server.channels[ch.ID] = info; info.Parent == 0 {
			server.overwrites[ch.ID] = ch.Overwrites
		}
	}
}

func (g *guilds) dropChannel(id, channelID chat.ID) {
	g.in(id, func(server *guild) { server.drop(channelID) })
}

// drop forgets a channel and its threads.
func (server *guild) drop(id chat.ID) {
	delete(server.hidden, id)
	delete(server.overwrites, id)
	maps.DeleteFunc(server.channels, func(_ chat.ID, info channelInfo) bool { return info.Within(id) })
}

// hides reports whether Discord has said that the bot may not view a channel, or a thread's parent.
func (g *guilds) hides(in chat.Channel) (hidden bool) {
	g.in(in.Guild, func(server *guild) { hidden = server.hidden[cmp.Or(in.Parent, in.ID)] })
	return hidden
}

// noteMessage advances the channel's newest message, so that catch-up
// finds m even if the queue drops it, and returns the channel.
func (g *guilds) noteMessage(m *message) channelInfo {
	info := channelInfo{Channel: chat.Channel{ID: m.Channel, Guild: m.Guild}}
	g.in(m.Guild, func(server *guild) {
		info = cmp.Or(server.channels[m.Channel], info)
		info.last = max(info.last, m.ID)
		server.channels[m.Channel] = info
		info = server.withParentName(info)
	})
	return info
}

// lookUp returns what is known of a channel, given its id and server.
func (g *guilds) lookUp(in chat.Channel) channelInfo {
	info := channelInfo{Channel: in}
	g.in(in.Guild, func(server *guild) { info = server.withParentName(cmp.Or(server.channels[in.ID], info)) })
	return info
}

// withParentName adds the name of a thread's parent. Without that name, by which rules go, the thread counts as unknown.
func (server *guild) withParentName(info channelInfo) channelInfo {
	if info.Parent != 0 {
		parent := server.channels[info.Parent]
		info.ParentName, info.known = parent.Name, info.known && parent.known
	}
	return info
}

// channels returns every channel and active thread of the served servers, oldest first.
func (g *guilds) channels() []channelInfo {
	g.mu.Lock()
	defer g.mu.Unlock()
	var all []channelInfo
	for _, id := range g.snapshot().served {
		for _, info := range g.byID[id].channels {
			all = append(all, g.byID[id].withParentName(info))
		}
	}
	slices.SortFunc(all, func(a, b channelInfo) int { return cmp.Compare(a.ID, b.ID) })
	return all
}
