package discord

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"postern/internal/sandbox"
	"postern/internal/secret"
)

// sandboxFrame returns the frame in which the sandbox announces a person's message.
func sandboxFrame(b *testing.B) []byte {
	b.Helper()
	server, err := sandbox.Start(sandbox.Options{})
	succeed(b, err)
	defer server.Close()
	socket, err := newTransport(Config{Token: secret.Value(server.Token())}, nil, new(ban)).dial(b.Context(), server.URL()+"/gateway")
	succeed(b, err)
	defer func() { _ = socket.conn.CloseNow() }()
	readUntil := func(text string) []byte {
		for {
			_, data, err := socket.conn.Read(b.Context())
			if succeed(b, err); bytes.Contains(data, []byte(text)) {
				return data
			}
		}
	}
	identify := fmt.Appendf(nil, `{"token":%q,"intents":%d,"properties":{}}`, server.Token(), intents)
	succeed(b, socket.send(b.Context(), opIdentify, json.RawMessage(identify)))
	readUntil("READY")
	server.Post(server.User("you"), server.Channel("general"), "an ordinary line of chatter that addresses nobody")
	return readUntil(messageCreate)
}

// BenchmarkDecodeFrame measures the stage that limits the socket's reader in a burst.
func BenchmarkDecodeFrame(b *testing.B) {
	data := sandboxFrame(b)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if f, err := decodeFrame(data); err != nil || f.Event != messageCreate {
			b.Fatalf("got %+v, %v", f, err)
		}
	}
}
