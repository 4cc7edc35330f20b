package route_test

import (
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestAKeyWithAStrayCharacterIsNamedByPlaceAndNotShown(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_API_KEY=sk-bobs\u200b-own-key")
	r.Set("kimmy", "AGENT_HEADERS=X-Title: Café, Api-Key: kimm\u0443s-own-key")
	r.Add("dora", "AGENT_ADAPTER=exec", "AGENT_COMMAND=cat", "ANTHROPIC_API_KEY=sk\u2013doras-own-key")
	r.Set("stella", "SEARCH_API_KEY=st\u0435llas-own-key")
	status := r.Start().Status()
	assert.Contains(t, status,
		"AGENT_API_KEY is not valid; its character 8 is invisible (U+200B)", "in the value of header 2, its character 5 is not ASCII",
		"ANTHROPIC_API_KEY is not valid; its character 3", "SEARCH_API_KEY looks wrong; its character 3")
	assert.NotContains(t, status+r.Log(), "own-key")
}

func TestAKeyWithInvisibleEndsWorksAndIsMasked(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_API_KEY=\u200bthe-key-0123456789abcdef\u2060")
	r.Agents.Answer("bob", harness.Say("It is the-key-0123456789abcdef."))
	r.Start().Say("@Bob hello")
	assert.NotContains(t, r.Hear("Bob", r.General, "It is").Content, "0123456789")
	assert.Equal(t, "the key", r.Agents.Turns("bob")[0].Header.Get("Authorization"), "Bearer the-key-0123456789abcdef")
}
