package discord

import (
	"encoding/json"
	"testing"
)

func TestAllThatAMessageShowsBecomesText(t *testing.T) {
	for object, want := range map[string]string{
		`{"sticker_items": [{"id": "1", "name": "Wave"}]}`: "Sticker: Wave",
		`{"poll": {"question": {"text": "Lunch?"}, "answers": [{"poll_media": {"text": "Pizza", "emoji": {"name": "🍕"}}}, {"poll_media": {"text": "Soup"}}]}}`: "Poll: Lunch?\nChoice: 🍕 Pizza\nChoice: Soup",
		`{"embeds": [{"title": "Down", "url": "https://a.example", "fields": [{"name": "Host", "value": "db1"}], "image": {"url": "https://b.example"}}]}`:     "Down\nhttps://a.example\nHost: db1\nImage: https://b.example",
		`{"components": [{"type": 1, "components": [{"type": 2, "label": "Logs", "url": "https://a.example"}]}]}`:                                              "Choice: Logs https://a.example",
		`{"components": [{"type": 3, "placeholder": "Region", "options": [{"label": "EU", "description": "Paris"}]}]}`:                                         "Menu: Region\nChoice: EU\nParis",
		`{"components": [{"type": 9, "components": [{"type": 10, "content": "Built"}], "accessory": {"type": 2, "label": "Ship"}}]}`:                           "Built\nChoice: Ship",
		`{"components": [{"type": 12, "items": [{"media": {"url": "https://a.example"}, "description": "A chart"}]}]}`:                                         "Image: https://a.example\nA chart",
	} {
		if got := Embedded(json.RawMessage(object)); got != want {
			t.Errorf("%s: got %q, want %q", object, got, want)
		}
		var forward message
		if err := decode([]byte(`{"message_snapshots": [{"message": `+object+`}]}`), &forward); err != nil || forward.forwarded() != want {
			t.Errorf("forwarded, %s: got %q and %v, want %q", object, forward.forwarded(), err, want)
		}
	}
}
