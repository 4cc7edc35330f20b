package link

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nkeys"

	"postern/internal/harness/assert"
)

// invitedLaptop returns a hub that is not started, and the hello with which its invited node would join.
func invitedLaptop(t *testing.T) (*Hub, hello) {
	hub := NewHub(Config{Settings: Settings{Listen: "127.0.0.1:1"}, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { assert.NoError(t, hub.Close()) })
	invited, err := hub.Invite("laptop")
	assert.NoError(t, err)
	i, err := parseInvitation(invited.Invitation)
	assert.NoError(t, err)
	key, _ := nkeys.CreateUser()
	public, _ := key.PublicKey()
	return hub, hello{Key: public, Token: i.Token}
}

func TestAnInvitationLastsTenMinutesAndIsStoredOnlyAsADigest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, h := invitedLaptop(t)
		stored, err := os.ReadFile(filepath.Join(hub.cfg.Dir, "nodes.json"))
		assert.NoError(t, err)
		assert.NotContains(t, string(stored), h.Token)
		time.Sleep(10*time.Minute - time.Second)
		name, _ := hub.registry.identify(h.Key, h.Token)
		assert.Equal(t, "admitted as", name, "laptop")
		time.Sleep(time.Second)
		name, _ = hub.registry.identify(h.Key, h.Token)
		assert.Equal(t, "admitted as", name, "")
		assert.Contains(t, hub.registry.greet("laptop", h, nil).Error(), "ten minutes")
	})
}

func TestAnInvitationIsForOneNameAndOutlastsAWrongVersion(t *testing.T) {
	hub, h := invitedLaptop(t)
	assert.Contains(t, hub.registry.greet("gpu", h, nil).Error(), "invitation")
	assert.Contains(t, hub.registry.greet("laptop", h, errors.New("too old")).Error(), "too old")
	assert.Equal(t, "nodes", len(hub.Nodes()), 0)
	assert.NoError(t, hub.registry.greet("laptop", h, nil))
	assert.NoError(t, hub.registry.greet("laptop", h, nil)) // The first answer was lost.
}

func TestASilentNodeIsAwayUntilItReportsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, h := invitedLaptop(t)
		for range 2 {
			assert.NoError(t, hub.registry.greet("laptop", h, nil))
			assert.Equal(t, "the state", hub.Nodes()[0].State(), "online")
			changed := hub.Changed()
			time.Sleep(helloInterval)
			assert.NoError(t, hub.registry.greet("laptop", h, nil))
			last := time.Now()
			<-changed
			assert.Equal(t, "the silence", time.Since(last), 15*time.Second)
			assert.Equal(t, "the state", hub.Nodes()[0].State(), "away")
		}
	})
}
