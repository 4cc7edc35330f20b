package route

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"postern/adapters"
	"postern/internal/route/driver"
	"postern/internal/setting"
	"postern/profiles"
)

var keyWord = setting.Declare(setting.Keys, setting.Text(), setting.Spec{Name: "PARROT_WORD", Help: "What the parrot says"})

// A parrot answers with its word, and the number of turns that it has answered.
type parrot struct {
	word  string
	turns atomic.Int64
}

func (p *parrot) Answer(context.Context, adapters.Turn, adapters.Output) (adapters.Reply, error) {
	return adapters.Reply{Text: p.word + " " + strconv.FormatInt(p.turns.Add(1), 10)}, nil
}

var parrotDriver = driver.Driver{
	Name: "parrot",
	Note: "a toy",
	Validate: func(s *setting.Scope, _ string) error {
		if keyWord.Get(s) == "" {
			return errors.New("PARROT_WORD is not set; give the parrot a word")
		}
		return nil
	},
	Config: func(p *profiles.Profile) any { return keyWord.Get(p.Settings) },
	Open: func(p *profiles.Profile, _ driver.Sessions) adapters.Agent {
		return &parrot{word: keyWord.Get(p.Settings)}
	},
	Check: func(_ context.Context, p *profiles.Profile) (string, error) {
		return "it knows " + keyWord.Get(p.Settings), nil
	},
}

const polly = "polly AGENT_ADAPTER=parrot PARROT_WORD=cracker"

// addDriver does for one test what a line in the list of drivers does.
func addDriver(t *testing.T, d driver.Driver) {
	drivers[d.Name] = register(d)[d.Name]
	t.Cleanup(func() {
		delete(drivers, d.Name)
		delete(setting.Requirements, d.Name)
	})
}

func (f *fixture) wantReply(id, text string) {
	f.t.Helper()
	reply, err := f.turn(f.t.Context(), id)
	must(f.t, err)
	wantEqual(f.t, "the reply", reply.Text, text)
}

func (f *fixture) wantProblem(id string, parts ...string) {
	f.t.Helper()
	problem, _ := f.set.Load().ProblemOf(id)
	wantError(f.t, problem.Err, parts...)
}

func TestADriverDecidesWhichProfilesLoad(t *testing.T) {
	f := newFixture(t, nil, polly, "mute AGENT_ADAPTER=parrot", "typo AGENT_ADAPTER=parot", "blank AGENT_ADAPTER=")
	f.wantProblem("polly", `AGENT_ADAPTER is "parrot"; use openai, exec, acp, script, pipeline, council, discord or node`)

	addDriver(t, parrotDriver)
	f.edit()
	f.wantReply("polly", "cracker 1")
	f.wantProblem("mute", "profiles/mute/.env: PARROT_WORD is not set")
	f.wantProblem("typo", "node or parrot")
	f.wantProblem("blank", "AGENT_ADAPTER is not set; use openai, ", "node or parrot")
}

func TestADriversConfigDecidesWhetherAReloadReplacesItsAgent(t *testing.T) {
	addDriver(t, parrotDriver)
	f := newFixture(t, nil, polly)
	f.wantReply("polly", "cracker 1")
	f.edit(polly + " AGENT_API_KEY=unused")
	f.wantReply("polly", "cracker 2")
	f.edit("polly AGENT_ADAPTER=parrot PARROT_WORD=seed")
	f.wantReply("polly", "seed 1")
}

func TestADriverDecidesWhatDoctorAndStatusSay(t *testing.T) {
	addDriver(t, parrotDriver)
	f := newFixture(t, nil, polly, "bob")
	p := f.profile("polly")
	wantEqual(t, "served", Serves(p), true)
	wantEqual(t, "polly has a check", HasCheck(p), true)
	wantEqual(t, "bob has a check", HasCheck(f.profile("bob")), false)
	finding, err := f.Check(t.Context(), p)
	must(t, err)
	wantEqual(t, "the finding", finding, "it knows cracker")
	wantEqual(t, "the description", Describe("parrot"), "parrot (a toy)")
}
