package test

import (
	"bytes"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bwmarrin/discordgo"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/test/internal/rig"
)

// withBots returns a rig, not started, in which bots on the port answer for the profiles.
func withBots(t *testing.T, profiles ...string) *rig.Rig {
	t.Helper()
	r := newRig(t)
	r.AsBots(profiles...)
	return r
}

// A library runs a bot that answers every mention with a mention of next.
type library func(t *testing.T, r *rig.Rig, profile, next string)

// lacking skips a test, but for CI, where nothing may be left out.
func lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(what)
	}
	t.Skip("skipping the tests of a library:", what)
}

var optionalLibraries = map[string]func(*testing.T) library{"discord.js": discordJS, "discord.py": discordPy}

// `make test` prints what this skips, which `go test` does not.
func TestLibrariesAreInstalled(t *testing.T) {
	t.Parallel()
	for name, find := range optionalLibraries {
		t.Run(name, func(t *testing.T) { find(t) })
	}
}

func discordJS(t *testing.T) library {
	cache, _ := os.UserCacheDir()
	modules := filepath.Join(cache, "postern-bench", "node_modules")
	_, noNode := exec.LookPath("node")
	if _, err := os.Stat(filepath.Join(modules, "discord.js")); err != nil || noNode != nil {
		lacking(t, "they need Node and discord.js; .ci/run installs them")
	}
	return wrapped("NODE_PATH="+modules, "node", "testdata/bots/bot.js")
}

func discordPy(t *testing.T) library {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import discord").Run() != nil {
		lacking(t, "they need Debian's python3-discord; .ci/run installs it")
	}
	return wrapped("PYTHONDONTWRITEBYTECODE=1", python, "testdata/bots/bot.py")
}

func wrapped(setting string, command ...string) library {
	return func(t *testing.T, r *rig.Rig, profile, next string) {
		r.Set(profile, setting, "NEXT="+next)
		var out bytes.Buffer
		cmd := r.Command(append([]string{"wrap", profile, "--"}, command...)...)
		cmd.Stdout, cmd.Stderr = &out, &out
		assert.NoError(t, cmd.Start())
		t.Cleanup(func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			if t.Failed() {
				t.Logf("the bot of %s printed:\n%s", profile, &out)
			}
		})
	}
}

// redirect sends discordgo's requests to a port, as docs/bots.md does
// with the library's variables, which tests cannot share.
type redirect struct{ to *url.URL }

func (d redirect) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host, r.Host, r.URL.Path = d.to.Scheme, d.to.Host, d.to.Host, d.to.Path+r.URL.Path
	return http.DefaultTransport.RoundTrip(r)
}

func discordGo(t *testing.T, r *rig.Rig, profile, next string) {
	discordGoAt(t, r.URL(), profile, next)
}

func discordGoAt(t *testing.T, port, profile, next string) {
	s, err := discordgo.New("Bot " + harness.BotToken(profile))
	assert.NoError(t, err)
	address, err := url.Parse(port)
	assert.NoError(t, err)
	s.Client.Transport, s.LogLevel = redirect{address}, -1
	s.SyncEvents = true // Otherwise a handler reads the state while the next READY writes it.
	s.AddHandler(func(s *discordgo.Session, m *discordgo.MessageCreate) {
		me := s.State.User.ID
		if m.Author.ID == me || !slices.ContainsFunc(m.Mentions, func(u *discordgo.User) bool { return u.ID == me }) {
			return
		}
		guild, _ := s.State.Guild(m.GuildID)
		for _, member := range guild.Members {
			if member.User.Username == next {
				_, _ = s.ChannelMessageSend(m.ChannelID, member.Mention()+" over to you") // The test reads the channel.
			}
		}
	})
	assert.NoError(t, s.Open())
	t.Cleanup(func() { _ = s.Close() })
}

func TestThreeLibrariesTogether(t *testing.T) {
	testRing(t, discordJS(t), discordPy(t), discordGo)
}

func TestDiscordgoBotsTogether(t *testing.T) {
	testRing(t, discordGo, discordGo, discordGo)
}

// testRing has Stella mention Bob, Bob Kimmy and Kimmy Stella, for as long as they may.
func testRing(t *testing.T, stella, bob, kimmy library) {
	r := newRig(t)
	r.Set("", "POSTERN_LISTEN="+loopback.Reserve(t), "LOOP_MAX_TURNS=5", "LOOP_STALE_TURNS=0", "AGENT_HEAR_BACK=false")
	r.AsBots("stella", "bob", "kimmy")
	r.Start()
	stella(t, r, "stella", "Bob")
	bob(t, r, "bob", "Kimmy")
	kimmy(t, r, "kimmy", "Stella")

	round := func(channel string) {
		t.Helper()
		r.Discord.Post(r.You, channel, "@Stella go")
		r.Hear("Postern", channel, "LOOP_MAX_TURNS")
		r.Settle()
		var authors []string
		for _, m := range r.Discord.Messages(channel) {
			authors = append(authors, m.Author)
		}
		assert.Equal(t, "the authors", strings.Join(authors, " "), "you Stella Bob Kimmy Stella Bob Kimmy Postern")
	}
	round(r.General)

	r.Kill()
	r.Start()
	round(r.Discord.Channel("research"))

	// With no budget to speak of, only the HALT ends it.
	loads := strings.Count(r.Log(), "settings loaded")
	r.Set("", "LOOP_MAX_TURNS=100000", "LOOP_MAX_TURNS_PER_HOUR=100000")
	r.Until("the new limits", func() bool { return strings.Count(r.Log(), "settings loaded") > loads })
	endless := r.Discord.AddChannel(r.Discord.Guild(), "endless")
	r.Discord.Post(r.You, endless, "@Stella go")
	r.Wait("a long exchange", func() bool { return len(r.Discord.Messages(endless)) > 12 })
	r.Discord.Post(r.You, endless, "HALT all")
	notice := r.Hear("Postern", endless, "Halted everything")
	r.Reacted(r.Discord.Post(r.You, endless, "@Stella @Bob @Kimmy hello"), "⏸️")
	r.Settle()
	// A request that was on the wire may land; none begins.
	if after := r.Discord.MessagesAfter(endless, notice.ID); len(after) > 2 {
		t.Errorf("%d messages follow the HALT", len(after))
	}
}

func TestWrapGivesABotItsOwnEnvironment(t *testing.T) {
	r := withBots(t, "stella", "bob")
	r.Set("stella", "TOKEN=${AGENT_TOKEN}", "PYTHONPATH=/lib")
	environ := r.Start().Postern("wrap", "stella", "--", "env", "-u", "HOME")
	token := harness.BotToken("stella") + "\n"
	assert.Contains(t, environ, "\nTOKEN="+token, "DISCORD_TOKEN="+token, "DISCORD_BOT_TOKEN="+token, "POSTERN_URL="+r.URL(), "shims:/lib\n")
	assert.NotContains(t, environ, r.Discord.Token(), harness.BotToken("bob"))
}

func TestABotConnectsToTheSandboxAndLetsItClose(t *testing.T) {
	r := withBots(t, "stella")
	sandbox := r.Command("sandbox", "--listen", "127.0.0.1:0")
	assert.NoError(t, sandbox.Start())
	t.Cleanup(func() { _ = sandbox.Process.Kill() })
	var port []byte
	r.Until("the sandbox", func() bool {
		port, _ = r.Command("wrap", "stella", "--", "printenv", "POSTERN_URL").Output()
		return len(port) > 0
	})
	discordGoAt(t, strings.TrimSpace(string(port)), "stella", "Bob")
	assert.NotContains(t, r.Postern("status"), "its bot is not connected")

	assert.NoError(t, sandbox.Process.Signal(os.Interrupt))
	closed := make(chan error, 1)
	go func() { closed <- sandbox.Wait() }()
	assert.NoError(t, rig.Await(t, "the sandbox to close", closed))
}

func TestLibrariesUseTheOtherRoutes(t *testing.T) {
	t.Parallel()
	for name, find := range optionalLibraries {
		t.Run(name, func(t *testing.T) {
			run, r := find(t), withBots(t, "stella").Start()
			run(t, r, "stella", "Bob")
			asked := r.Say("@Stella tour")
			r.Wait("the thread", func() bool { return len(r.Discord.Threads(r.General)) == 1 })
			assert.Equal(t, "the bot's report", r.Hear("Stella", asked.ID, "").Content, "two 1 1 true 403")
			r.Reacted(asked, "👍")
			link := "-# ↪ https://discord.com/channels/" + r.Discord.Guild() + "/" + r.General + "/" + asked.ID
			r.WantLines(r.General, "you: @Stella tour", "Stella: "+link+"\ntwo")
			assert.Contains(t, r.Postern("status"), "the bot of stella has slash commands", "pins/{id}, which Postern does not carry")
			if slices.Contains(r.Discord.Commands(""), "ping") {
				t.Error("the bot's command has reached Discord")
			}
		})
	}
}

func TestAHaltDoesNotEndABotThatStreamsByEdits(t *testing.T) {
	run, r := discordJS(t), withBots(t, "stella")
	r.Set("stella", "STREAMED="+filepath.Join(r.Home, "streamed"))
	run(t, r.Start(), "stella", "Bob")
	r.Say("@Stella stream")
	streaming := r.Hear("Stella", r.General, "word")
	r.Say("HALT")
	r.Until("the bot to finish", func() bool { return r.Exists("streamed") })
	assert.Contains(t, r.Discord.Message(streaming.ID).Content, "word")
	r.Say("@Stella still there?")
	r.Hear("Stella", r.General, "over to you")
}

func TestATurnWaitsForABotThatIsAway(t *testing.T) {
	r := withBots(t, "stella", "bob")
	r.Set("bob", "AGENT_TIMEOUT=1s")
	r.Start().Say("@Stella @Bob anyone?")
	assert.Contains(t, r.Postern("status"), "its bot is not connected")
	examined, _ := r.Command("doctor", "--no-prompts").Output() // It also finds fault with the rig.
	assert.Contains(t, string(examined), "stella (discord): its bot is not connected")
	r.Hear("Postern", r.General, "was away for 1s")
	r.Kill()
	b := r.Start().Connect("stella")
	assert.Contains(t, b.NextMessage().Content, "anyone?")
	r.Settle()

	// The answer finds its chain after a restart too.
	r.Kill()
	r.Start().Connect("stella").Post(r.General, "me")
	assert.Equal(t, "chains", r.Count("chains"), 1)
	assert.Equal(t, "counted turns", r.Count("turns WHERE started > 0 AND NOT direct"), 0)
}
