package harness

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"log/slog"

	"postern/internal/app"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/rpc"
	"postern/internal/sandbox"
	"postern/internal/secret"
)

// Actor returns a profile at work in #general, in a new chain that a person started.
func (r *Rig) Actor(profile string, starter sandbox.User) chat.Actor {
	r.t.Helper()
	id := func(text string) chat.ID {
		id, err := chat.ParseID(text)
		assert.NoError(r.t, err)
		return id
	}
	return chat.Actor{
		Profile: profile, Channel: chat.Channel{ID: id(r.General), Guild: id(r.Discord.Guild()), Name: "general"},
		Chain: rand.Text(), Starter: chat.Author{Kind: chat.Person, ID: id(starter.ID), Name: starter.Name},
	}
}

// As lets fn call the running gateway as a command does that has an actor's key.
func (r *Rig) As(a chat.Actor, fn func(rpc.Caller) error) error {
	r.t.Helper()
	o := r.options(slog.DiscardHandler)
	o.AgentKey = secret.Value(secret.AgentKeyPrefix + rand.Text())
	hash := sha256.Sum256([]byte(o.AgentKey.Reveal()))
	actor, err := json.Marshal(a)
	assert.NoError(r.t, err)
	r.Exec("INSERT INTO agent_keys (hash, actor, home, run, voided) VALUES (?, ?, ?, '', 0)", hex.EncodeToString(hash[:]), string(actor), r.Home)
	return app.Command(r.t.Context(), o, fn)
}

// TryCallAs is TryCall for a command that an agent runs.
func TryCallAs[In, Out any](r *Rig, a chat.Actor, method rpc.Method[In, Out], in In) (out Out, _ error) {
	r.t.Helper()
	err := r.As(a, func(to rpc.Caller) (err error) {
		out, err = method.Call(r.t.Context(), to, in)
		return err
	})
	return out, err
}
