package council

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"postern/adapters"
	"postern/internal/work"
	"postern/profiles"
)

// loadHome returns a home with a checkout, four members, and a council with more settings.
func loadHome(t *testing.T, more string) *profiles.Set {
	t.Helper()
	home := t.TempDir()
	for name, text := range map[string]string{
		".env":              "AGENT_ADAPTER=exec\nAGENT_COMMAND=true",
		"shop/.git/HEAD":    "",
		"hollow/.git/other": "",
		"profiles/ann/.env": "", "profiles/cy/.env": "AGENT_ALIASES=cyrus", "profiles/di/.env": "", "profiles/sy/.env": "",
		"profiles/council/.env": "AGENT_ADAPTER=council\nCOUNCIL_REPO=~/shop\nCOUNCIL_ANALYST=ann\nCOUNCIL_CRITICS=cy,di\nCOUNCIL_SYNTHESIZER=sy\n" + more,
	} {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	set, err := profiles.Load(home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestWhatKeepsACouncilFromLoading(t *testing.T) {
	for line, want := range map[string]string{
		"COUNCIL_REPO=../../shop":  "",
		"COUNCIL_REPO=":            "COUNCIL_REPO is not set",
		"COUNCIL_REPO=.":           "COUNCIL_REPO is no git checkout",
		"COUNCIL_REPO=~/hollow":    "COUNCIL_REPO is no git checkout",
		"COUNCIL_SYNTHESIZER=":     "COUNCIL_SYNTHESIZER is not set; name the profile that",
		"COUNCIL_CRITICS=cy, @Cy":  "name each profile once",
		"COUNCIL_QUORUM=3":         "COUNCIL_QUORUM is 3, but COUNCIL_CRITICS names 2",
		"COUNCIL_GITHUB_REPO=shop": "owner/name",
	} {
		set, got := loadHome(t, line), ""
		for _, p := range set.Problems {
			got += p.Err.Error()
		}
		if !strings.Contains(got, want) || (set.Get("council") != nil) != (want == "") {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// A fakeHost's members answer with their names, but for those in replies.
type fakeHost struct {
	work.Host
	replies map[string]string
	mu      sync.Mutex
	prompts map[string]string // The last of each member.
}

func (*fakeHost) Post(context.Context, work.PostRequest) error   { return nil }
func (*fakeHost) Probe(context.Context, *profiles.Profile) error { return nil }

func (s *fakeHost) Consult(_ context.Context, p *profiles.Profile, turn adapters.Turn) (adapters.Reply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range turn.New {
		s.prompts[p.ID] += line.Text + "\n"
	}
	if text, ok := s.replies[p.ID]; ok {
		return adapters.Reply{Text: text}, nil
	}
	return adapters.Reply{Text: p.Name}, nil
}

func TestWhatFollowsFromAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		settings, silent, interrupted string
		verdict, told                 string
		asked                         int
	}{
		"nobody fails":     {verdict: "Reviewed: 2 of 2", told: "Ann\nCy\nDi\n", asked: 4},
		"below the quorum": {settings: "COUNCIL_QUORUM=2", silent: "di", verdict: "Unreviewed: 1 of 2", told: "Di (critic) did not answer", asked: 4},
		"no analyst":       {silent: "ann", verdict: "Unreviewed: 0 of 2", told: "the analyst made no case", asked: 2},
		"no synthesizer":   {silent: "sy", verdict: "Unreviewed: 2 of 2 critics answered, and there is no synthesis.", asked: 4},
		"a misspelt name":  {settings: "COUNCIL_CRITICS=cy,dy", verdict: "Reviewed: 1 of 2", told: "correct COUNCIL_CRITICS", asked: 3},
		"one critic twice": {settings: "COUNCIL_CRITICS=cy,cyrus\nCOUNCIL_QUORUM=2", verdict: "Unreviewed: 1 of 2", told: "another name of Cy", asked: 3},
		"no agent":         {settings: "COUNCIL_CRITICS=cy,council", verdict: "Reviewed: 1 of 2", told: "cannot be a member", asked: 3},
		"a crash loop":     {interrupted: "cy", verdict: "Reviewed: 1 of 2", told: "interrupted 3 times", asked: 3},
	} {
		t.Run(name, func(t *testing.T) {
			set := loadHome(t, c.settings)
			council, host := set.Get("council"), &fakeHost{replies: map[string]string{c.silent: ""}, prompts: map[string]string{}}
			d := &Deliberation{Question: "Shard?", Quorum: keyQuorum.Get(council.Settings), Members: membersOf(set, council)}
			for _, member := range d.membersWhere(func(s *Member) bool { return s.Profile == c.interrupted }) {
				member.Asked = maxAsked
			}
			s := &roundRunner{
				Deliberation: d, host: host, settings: func() *profiles.Set { return set },
				save: func(context.Context, *Deliberation) error { return nil },
			}
			if err := s.run(t.Context()); err != nil || !d.concluded() {
				t.Fatalf("the rounds did not conclude: %v", err)
			}
			if !strings.HasPrefix(d.Verdict(), c.verdict) || !strings.Contains(host.prompts["sy"], c.told) || len(host.prompts) != c.asked {
				t.Errorf("the verdict is %q, after the prompts %q", d.Verdict(), host.prompts)
			}
		})
	}
}

func TestAMemberThatIsAskedAgainIsToldSo(t *testing.T) {
	set := loadHome(t, "")
	host := &fakeHost{prompts: map[string]string{}}
	d := &Deliberation{Question: "Shard?", Members: membersOf(set, set.Get("council"))}
	d.Members[0].Asked = 1
	s := &roundRunner{
		Deliberation: d, host: host, settings: func() *profiles.Set { return set },
		save: func(context.Context, *Deliberation) error { return nil },
	}
	if err := s.run(t.Context()); err != nil || !strings.Contains(host.prompts["ann"], askedAgain) || strings.Contains(host.prompts["cy"], askedAgain) {
		t.Errorf("the error is %v, after the prompts %q", err, host.prompts)
	}
}
