package nodeagent_test

import (
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestTheGatewaysSecretsStayThere(t *testing.T) {
	const key = "a-key-that-only-the-gateway-has"
	r := newRig(t, "SOME_API_KEY="+key)
	r.node.Script("bob", `cat >prompt.txt; cat "$(grep -o '/[^ ]*dump.bin' prompt.txt | grep -v '^//' | head -n 1)" >>prompt.txt; echo Read.`)
	r.node.Start()
	r.Say("Earlier: " + key)
	r.Say("@Bob is "+r.Discord.Token()+" good?", sandbox.WithFile("dump.bin", []byte("\x00in a file: "+key)))
	r.Hear("Bob", r.General, "Read.")
	seen := r.node.Read("profiles/bob/prompt.txt")
	assert.Contains(t, seen, "Earlier: *", "* good?", "in a file: *")
	assert.NotContains(t, seen, key)
	assert.NotContains(t, seen, r.Discord.Token())
}
