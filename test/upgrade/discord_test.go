package upgrade

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

const recordingFile = "discord.json"

// A recording is what Discord showed when a release was killed. The release's
// database refers to all of it by ID.
type recording struct {
	InterruptedTurn string    `json:"interrupted_turn"`
	InitialIDs      []string  `json:"initial_ids"` // See initialIDs.
	Roles           []named   `json:"roles"`
	Channels        []channel `json:"channels"`
}

type named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type channel struct {
	named
	Webhooks []named   `json:"webhooks,omitempty"`
	Messages []message `json:"messages"`
	Threads  []channel `json:"threads,omitempty"`
}

type message struct {
	ID      string   `json:"id"`
	Author  named    `json:"author"`
	Content string   `json:"content"`
	Buttons []button `json:"buttons,omitempty"`
}

type button struct {
	Label    string `json:"label"`
	CustomID string `json:"custom_id"`
}

// initialIDs returns the IDs of what every sandbox starts with, oldest first.
func initialIDs(s *sandbox.Server) []string {
	return []string{
		s.User("you").ID, s.User("guest").ID, s.Bot().ID, s.Guild(), s.Role(s.Bot().Name),
		s.Channel("general"), s.Channel("research"), s.Channel("ideas"),
	}
}

func readRecording(t *testing.T, release string) (recorded recording) {
	data, err := os.ReadFile(filepath.Join(release, recordingFile))
	assert.NoError(t, err)
	assert.NoError(t, json.Unmarshal(data, &recorded))
	return recorded
}

// rebuildDiscord returns a rig whose sandbox holds the recording, under the recorded IDs.
func (recorded recording) rebuildDiscord(t *testing.T) *rig.Rig {
	ids := make(chan string, len(recorded.InitialIDs))
	for _, id := range recorded.InitialIDs {
		ids <- id
	}
	r := rig.New(t, func(o *sandbox.Options) { o.IDs = ids })
	b := rebuilder{t, r, ids, map[string]string{}}
	for _, role := range recorded.Roles {
		ids <- role.ID
		r.Discord.AddRole(r.Discord.Guild(), role.Name)
	}
	for _, c := range recorded.Channels {
		b.addChannel(c)
	}
	return r
}

// A rebuilder puts a recording into a sandbox. What the bot made is made through
// the API, so that it belongs to the bot.
type rebuilder struct {
	t            *testing.T
	rig          *rig.Rig
	ids          chan<- string
	webhookPaths map[string]string // By webhook ID.
}

func (b rebuilder) addChannel(c channel) {
	discord := b.rig.Discord
	b.ids <- c.ID
	discord.AddChannel(discord.Guild(), c.Name)
	for i, webhook := range c.Webhooks {
		b.ids <- webhook.ID
		b.postAsBot("/channels/"+c.ID+"/webhooks", webhook)
		b.webhookPaths[webhook.ID] = "/webhooks/" + webhook.ID + "/" + discord.Webhooks(c.ID)[i].Token
	}
	for _, m := range c.Messages {
		b.addMessage(m, c.ID, "")
	}
	for _, thread := range c.Threads {
		origin := thread.ID // A thread that was started from a message has the message's ID.
		if discord.Message(origin).ID == "" {
			b.ids <- thread.ID
			origin = c.ID
		}
		discord.StartThread(discord.Bot(), origin, thread.Name)
		for _, m := range thread.Messages {
			b.addMessage(m, thread.ID, "?thread_id="+thread.ID)
		}
	}
}

func (b rebuilder) addMessage(m message, channelID, webhookQuery string) {
	type component struct {
		button
		Type  int `json:"type"`
		Style int `json:"style"`
	}
	type row struct {
		Type       int         `json:"type"`
		Components []component `json:"components"`
	}
	post := struct {
		Content  string `json:"content"`
		Username string `json:"username,omitempty"`
		Rows     []row  `json:"components,omitempty"`
	}{Content: m.Content}
	for _, button := range m.Buttons {
		post.Rows = append(post.Rows, row{Type: 1, Components: []component{{button: button, Type: 2, Style: 1}}})
	}

	b.ids <- m.ID
	if path, ok := b.webhookPaths[m.Author.ID]; ok {
		post.Username = m.Author.Name
		b.postAsBot(path+webhookQuery, post)
	} else if m.Author.ID == b.rig.Discord.Bot().ID {
		b.postAsBot("/channels/"+channelID+"/messages", post)
	} else {
		b.rig.Discord.Post(b.rig.You, channelID, m.Content)
	}
}

func (b rebuilder) postAsBot(path string, body any) {
	data, err := json.Marshal(body)
	assert.NoError(b.t, err)
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPost, b.rig.Discord.APIURL()+path, bytes.NewReader(data))
	assert.NoError(b.t, err)
	request.Header = http.Header{
		"Authorization": {"Bot " + b.rig.Discord.Token()}, "User-Agent": {"DiscordBot (test, 1)"}, "Content-Type": {"application/json"},
	}
	response, err := http.DefaultClient.Do(request)
	assert.NoError(b.t, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusBadRequest {
		b.t.Fatalf("POST %s: %s: %s", path, response.Status, answer)
	}
}
