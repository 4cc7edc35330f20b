package discord

import (
	"encoding/json"
)

// Gateway opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
)

const messageCreate = "MESSAGE_CREATE"

// A frame is one payload on the socket.
type frame struct {
	Op    int    `json:"op"`
	Seq   int64  `json:"s"`
	Event string `json:"t"`
	// Message is the payload of a MESSAGE_CREATE. Nearly every frame is one, so
	// it is decoded along with the envelope. Other events use payloadOf.
	Message message `json:"d"`

	raw []byte
}

func decodeFrame(raw []byte) (*frame, error) {
	f := &frame{raw: raw}
	if decode(raw, f) == nil {
		return f, nil
	}
	// A payload that does not read as a message can stop the decoder before
	// the envelope's last field.
	var envelope struct {
		frame
		Payload json.RawMessage `json:"d"` // Hides frame.Message.
	}
	err := decode(raw, &envelope)
	envelope.raw = raw
	return &envelope.frame, err
}

// payloadOf decodes the payload of a raw frame as a T.
func payloadOf[T any](raw []byte) (payload T, err error) {
	var f struct {
		Payload json.RawMessage `json:"d"`
	}
	if err := decode(raw, &f); err != nil {
		return payload, err
	}
	err = decode(f.Payload, &payload)
	return payload, err
}
