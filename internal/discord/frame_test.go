package discord

import (
	"context"
	"encoding/json"
	"testing"

	"postern/internal/chat"
)

// created is a person's message with the fields that Discord sends.
const created = `{"t":"MESSAGE_CREATE","s":42,"op":0,"d":{"type":0,"tts":false,"timestamp":"2026-01-01T12:00:00.000000+00:00",` +
	`"pinned":false,"nonce":"1456000000000000000","mentions":[],"mention_roles":["1300000000000000004"],"mention_everyone":false,` +
	`"member":{"roles":["1300000000000000005"],"premium_since":null,"pending":false,"nick":null,"mute":false,` +
	`"joined_at":"2025-01-01T12:00:00.000000+00:00","flags":0,"deaf":false,"communication_disabled_until":null,"banner":null,"avatar":null},` +
	`"id":"1456000000000000001","flags":0,"embeds":[],"edited_timestamp":null,` +
	`"content":"<@&1300000000000000004> please ask Bob for the numbers of the last quarter, and sum them up","components":[],` +
	`"channel_type":0,"channel_id":"2","author":{"username":"someone","public_flags":0,"primary_guild":null,"id":"1300000000000000003",` +
	`"global_name":"Someone","discriminator":"0","collectibles":null,"avatar_decoration_data":null,"avatar":"0123456789abcdef0123456789abcdef"},` +
	`"attachments":[],"guild_id":"1"}}`

type noopHandler struct{ Handler }

func (noopHandler) PreemptHalt(chat.Message) {}

// offline returns a connection to server 1 and its channel 2, without a socket.
func offline() *connection {
	c, _ := scripted()
	c.app.Store(&application{ID: 9})
	c.guilds.setIdentity(9, nil)
	c.guilds.adopt(1)
	c.guilds.load(1, 0, nil, []channel{{ID: 2, Name: "general"}})
	s := &session{Client: c, handler: noopHandler{}}
	s.startAction = func(i interaction) { (&actions{Client: c}).actionOf(&i) }
	return &connection{session: s, established: true}
}

func FuzzFrame(f *testing.F) {
	f.Add(created)
	f.Add(`{"d":{"id":"not a snowflake"},"op":0,"s":7,"t":"NOVELTY"}`)
	for event, data := range map[string]string{
		"MESSAGE_CREATE": `{"id":"3","type":19,"channel_id":"2","guild_id":"1","author":{"id":"4"},"webhook_id":"9",` +
			`"message_reference":{"message_id":"1"},"referenced_message":{},"message_snapshots":[{}],"components":[{"content":1}]}`,
		"MESSAGE_UPDATE":      `{"id":"3","channel_id":"2","guild_id":"1","author":{"id":"4"},"edited_timestamp":"2026-01-01T12:00:00Z","content":"MESSAGE_CREATE"}`,
		"MESSAGE_DELETE_BULK": `{"ids":["3",null],"channel_id":"2","guild_id":"1"}`,
		"READY":               `{"session_id":"s","user":{"id":"9"},"guilds":[{"id":"1"}]}`,
		"GUILD_CREATE":        `{"id":"1","roles":[{"id":"5","tags":{"bot_id":"9"}}],"threads":[{"id":"6","type":11,"parent_id":"2"}]}`,
		"GUILD_DELETE":        `{"id":"1"}`,
		"GUILD_ROLE_UPDATE":   `{"guild_id":"1","role":{"id":"5"}}`,
		"THREAD_UPDATE":       `{"id":"6","guild_id":"1","thread_metadata":{"archived":true}}`,
		"CHANNEL_DELETE":      `{"id":"2","guild_id":"1"}`,
		"INTERACTION_CREATE":  `{"type":2,"guild_id":"1","channel":{"id":"6"},"data":{"options":[{"value":1}]}}`,
	} {
		f.Add(`{"op":0,"s":1,"t":"` + event + `","d":` + data + `}`)
	}
	ended, cancel := context.WithCancel(f.Context())
	cancel() // So that a full queue does not wait.
	f.Fuzz(func(t *testing.T, text string) {
		got, err := decodeFrame([]byte(text))
		if err != nil {
			return
		}
		var plain struct {
			Op int
			S  int64
			T  string
		}
		if json.Unmarshal([]byte(text), &plain) == nil && (got.Op != plain.Op || got.Seq != plain.S || got.Event != plain.T) {
			t.Errorf("read with its payload it is %+v, otherwise %+v", got, plain)
		}
		c := offline()
		_ = c.dispatch(ended, got)
		for range len(c.queue.items) {
			if m := <-c.queue.items; m.ID <= 0 || m.Channel.ID <= 0 || m.Channel.Guild != 1 && !m.Channel.Direct() || m.Author.Kind == "" {
				t.Errorf("passed on %+v", m.Message)
			}
		}
	})
}

// BenchmarkMessageCreate covers all that the socket's reader does for a message.
func BenchmarkMessageCreate(b *testing.B) {
	c, data := offline(), []byte(created)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		f, err := decodeFrame(data)
		if err != nil || c.handle(b.Context(), f) != nil || len(c.queue.items) != 1 {
			b.Fatal("the message was not queued", err)
		}
		<-c.queue.items
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
}
