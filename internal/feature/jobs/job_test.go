package jobs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/profiles"
)

func TestAHeaderMayBeWrittenAsPeopleDo(t *testing.T) {
	const want = "*/5 * * * * UTC [email:a@example.com discord:#ops] Check.\n---\nIt's “this”."
	for _, header := range []string{
		"---\nschedule: '*/5 * * * *'\ntimezone: UTC\ndeliver: [email:a@example.com, discord:#ops]\n---",
		"\n\n--- \nSchedule: */5  * * * *  # often\ntimezone: UTC \ndeliver: Email:a@example.com, discord:#ops\n---\t\n",
		"---\nschedule: “*/5 * * * *”\ntimezone:\u00a0UTC\nscript:\ndeliver:\n\t- email: A <a@example.com>\n\t- discord:#ops\n\t- discord:#ops\n---",
		"---\nschedule: */5 * * * *\ntimezone: UTC\ndeliver: email:a@example.com, discord #ops\n---",
		"---\nschedule: */5 * * * *\ntimezone: UTC\ndeliver: [email: a@example.com, discord: #ops] # or discord\n---",
		"---\nschedule: */5 * * * *\ntimezone: UTC\ndeliver:\n- email: a@example.com #me\n- discord: #ops\n---",
	} {
		j, err := parse("job.md", header+"\nCheck.\n---\nIt's “this”.\n")
		if err != nil {
			t.Errorf("%q: %v", header, err)
		} else if got := fmt.Sprint(j.timetable(), " ", j.deliver, " ", j.prompt); got != want {
			t.Errorf("%q: got %q", header, got)
		}
	}
}

func TestTheKeysOfAnIdleJobMayBeWrittenAsPeopleDo(t *testing.T) {
	for lines, want := range map[string]bool{
		"skip_if_empty: true\nconversation: fresh":          true,
		"Skip_If_Empty: Yes # quiet\nconversation: 'Fresh'": true,
		"skip_if_empty: “True”\nconversation: FRESH ":       true,
		"skip_if_empty: \"no\"\nconversation: shared":       false,
		"": false,
	} {
		j, err := parse("job.md", "---\nschedule: manual\ndeliver: email\nscript: a.sh\n"+lines+"\n---\nCheck.")
		if err != nil || j.skipIfEmpty != want || j.fresh != want {
			t.Errorf("%q: got %+v, %v", lines, j, err)
		}
	}
}

func TestOnlyALastLineThatSaysSoSkipsARun(t *testing.T) {
	for printed, want := range map[string]bool{
		`{"wakeAgent": false}`:                     true,
		"Looked.\n  {\"n\":0,\"wakeAgent\":false}": true,
		"{\"wakeAgent\": false}\nNews.":            false,
		`{"wakeAgent": true}`:                      false,
		`{"wakeAgent": null}`:                      false,
		`{"wakeAgent": "false"}`:                   false,
		`He said {"wakeAgent": false}`:             false,
		`{"mail": {"wakeAgent": false}}`:           false,
		"":                                         false,
	} {
		if why := (&job{prompt: "Check."}).whySkip(printed); (why != "") != want {
			t.Errorf("%q: got %q", printed, why)
		}
	}
}

func TestAFaultIsNamedWithItsLine(t *testing.T) {
	with := func(lines string) string { return "---\ndeliver: email\n" + lines + "\n---\nCheck." }
	for text, want := range map[string]string{
		"Check.":                                       "job.md: start the file with a line of ---",
		"---\nschedule: manual\nCheck.":                "job.md: start the file with a line of ---",
		"---\n---\nCheck.":                             "job.md: write each line",
		"---\nschedule: manual\n---\nCheck.":           "deliver is not set",
		"---\nschedule: manual\ndeliver: email\n---":   "there is no prompt",
		"\n---\ndeliver: mail\n---\nCheck.":            `job.md:3: deliver is "mail"; use email`,
		"---\ndeliver:\n- discord: # ops\n---\nCheck.": `job.md:2: deliver is "discord:"`,
		"---\ndeliver: discord: ops\n---\nCheck.":      "as in discord:ops",
		with(""):                                       "schedule is not set",
		with("shedule: manual"):                        `job.md:3: "shedule" is not a key`,
		with("deliver: discord"):                       "job.md:3: deliver is set on line 2 too",
		with("skip_if_empty: maybe"):                   `job.md:3: skip_if_empty is "maybe"; use true or false`,
		with("schedule: manual\nskip_if_empty: yes"):   "job.md:4: skip_if_empty is about a script's output",
		with("conversation: new"):                      `job.md:3: conversation is "new"; use fresh or shared`,
		with("schedule: [manual]"):                     "job.md:3: schedule takes one value",
		with("schedule: 0 9 30 2 *"):                   "job.md:3: schedule is",
		with("schedule: 0 0 9 * * *"):                  "five fields",
		with("schedule: TZ=UTC"):                       "timezone:",
		with("schedule: every 30"):                     "with its unit",
		with("schedule: every 1ms"):                    "at least 1s",
		with("schedule: 2027-02-30 09:00"):             "a date that exists",
		with("schedule: 2027-02-03"):                   "24-hour clock",
		with("schedule: 01/02/2027 09:00"):             "2030-12-31 09:00",
		with("schedule: manual\ntimezone: Paris time"): "job.md:4: timezone is",
	} {
		if _, err := parse("job.md", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\nschedule: */5 1-3 * * mon\ndeliver: [email, discord:ops]\n---\nCheck.")
	f.Fuzz(func(t *testing.T, text string) {
		if j, err := parse("job.md", text); err == nil {
			now := time.UnixMilli(time.Now().UnixMilli())
			if slot := j.schedule.next(now, now); !slot.IsZero() && !slot.After(now) {
				t.Errorf("the slot after %v is %v", now, slot)
			}
		}
	})
}

func TestAScriptMustLieInAScriptsFolder(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"scripts/both", "scripts/shared", "p/scripts/both", "p/beside", "scripts/out", "other/scripts/theirs", "scripts-old/x"} {
		must(os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		must(os.WriteFile(filepath.Join(home, name), []byte("#!/bin/sh\n"), 0o700))
	}
	must(os.WriteFile(filepath.Join(home, "scripts/plain"), nil, 0o600))
	must(os.WriteFile(filepath.Join(home, "scripts/windows"), []byte("#!/bin/sh\r\n"), 0o700))
	must(os.Symlink("../beside", filepath.Join(home, "p/scripts/out")))
	must(os.Symlink("../../scripts/shared", filepath.Join(home, "p/scripts/in")))

	for name, want := range map[string]string{
		"both":                       "runs /p/scripts/both",
		"shared":                     "runs /scripts/shared",
		"scripts/shared":             "runs /scripts/shared",
		home + "/scripts/both":       "runs /scripts/both",
		"in":                         "runs /scripts/shared",
		"out":                        "it lies at /p/beside; put the file itself in /p/scripts or /scripts",
		"beside":                     "it lies at /p/beside",
		"../../other/scripts/theirs": "it lies at /other/scripts/theirs",
		"../scripts-old/x":           "it lies at /scripts-old/x",
		"windows":                    "Unix line endings",
		"missing":                    "no such file",
		"plain":                      "chmod +x",
	} {
		c, err := findScript(home, &profiles.Profile{Dir: filepath.Join(home, "p")}, name)
		got := fmt.Sprint(err)
		if err == nil {
			got = "runs " + c.Args[0]
		}
		if got = strings.ReplaceAll(got, home, ""); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
