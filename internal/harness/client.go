package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bwmarrin/discordgo"
	"github.com/coder/websocket"

	"postern/internal/harness/assert"
)

// A Client is a bare bot on the Discord-compatible port.
type Client struct {
	*websocket.Conn
	t          testing.TB
	url, token string
	Seq        int64 // Of the last event read.
}

// A Frame is one payload on the socket.
type Frame struct {
	Op    int             `json:"op"`
	Seq   int64           `json:"s"`
	Event string          `json:"t"`
	Data  json.RawMessage `json:"d"`
}

// NewClient returns a client of the port at url, with no socket yet.
func NewClient(t testing.TB, url, token string) *Client { return &Client{t: t, url: url, token: token} }

// Dial opens a socket, and sends the token with an opcode and more fields.
func (c *Client) Dial(op int, fields string) *Client {
	c.t.Helper()
	conn, _, err := websocket.Dial(c.t.Context(), c.url+"/gateway?v=10&encoding=json", nil) //nolint:bodyclose // Dial owns the body.
	assert.NoError(c.t, err)
	c.t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	c.Conn = conn
	c.Send(fmt.Sprintf(`{"op":%d,"d":{"token":%q,%s}}`, op, c.token, fields))
	return c
}

// Identify begins a session.
func (c *Client) Identify() *Client { return c.Dial(2, `"intents":33281,"properties":{}`) }

// Send writes a frame.
func (c *Client) Send(frame string) {
	c.t.Helper()
	assert.NoError(c.t, c.Write(c.t.Context(), websocket.MessageText, []byte(frame)))
}

// Until reads up to the first frame that matches.
func (c *Client) Until(match func(Frame) bool) (Frame, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	defer cancel()
	for {
		var f Frame
		_, data, err := c.Read(ctx)
		if err == nil {
			err = json.Unmarshal(data, &f)
		}
		if c.Seq = max(c.Seq, f.Seq); err != nil || match(f) {
			return f, err
		}
	}
}

// Next returns the payload of the next event with a name.
func (c *Client) Next(event string) string {
	c.t.Helper()
	f, err := c.Until(func(f Frame) bool { return f.Event == event })
	if err != nil {
		c.t.Fatalf("waiting for %s: %v", event, err)
	}
	return string(f.Data)
}

// Closed returns the code with which the socket is closed.
func (c *Client) Closed() int {
	_, err := c.Until(func(Frame) bool { return false })
	return int(websocket.CloseStatus(err))
}

// Call makes a request, such as "GET /users/@me".
func (c *Client) Call(route, body string) (status int, response string) {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+"/api/v10"+path, strings.NewReader(body))
	assert.NoError(c.t, err)
	request.Header.Set("Authorization", "Bot "+c.token)
	request.Header.Set("User-Agent", "DiscordBot (test, 1)")
	answer, err := http.DefaultClient.Do(request)
	assert.NoError(c.t, err)
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	assert.NoError(c.t, err)
	return answer.StatusCode, string(data)
}

// BotToken returns the AGENT_TOKEN that AsBots gives a profile.
func BotToken(profile string) string { return "local-token-of-" + profile }

// AsBots leaves profiles to bots that connect to the port.
func (r *Rig) AsBots(profiles ...string) {
	r.t.Helper()
	for _, id := range profiles {
		r.Set(id, "AGENT_ADAPTER=discord", "AGENT_TOKEN="+BotToken(id))
	}
}

// Connect connects a profile's bot to the port, and waits until it has its server.
func (r *Rig) Connect(profile string) *Client {
	r.t.Helper()
	c := NewClient(r.t, r.URL(), BotToken(profile)).Identify()
	c.Next("GUILD_CREATE")
	return c
}

// NextMessage returns the next message that is not the bot's own.
func (c *Client) NextMessage() *discordgo.Message {
	c.t.Helper()
	_, me := c.Call("GET /users/@me", "")
	for {
		if m := Decode[*discordgo.Message](c.t, c.Next("MESSAGE_CREATE")); !strings.Contains(me, `"`+m.Author.ID+`"`) {
			return m
		}
	}
}

// Want makes a request, and checks its status and that the response holds each of parts.
func (c *Client) Want(status int, route, body string, parts ...string) (response string) {
	c.t.Helper()
	got, response := c.Call(route, body)
	if got != status {
		c.t.Fatalf("%s: %d %s, want %d", route, got, response, status)
	}
	assert.Contains(c.t, response, parts...)
	return response
}

// Post posts a message, which must be accepted.
func (c *Client) Post(channel, text string) *discordgo.Message {
	c.t.Helper()
	return Decode[*discordgo.Message](c.t, c.Want(http.StatusOK, "POST /channels/"+channel+"/messages", fmt.Sprintf(`{"content":%q}`, text)))
}

// Decode parses JSON that must be valid.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	assert.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}
