package hermes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"postern/internal/envfile"
	"postern/internal/feature/setup"
	"postern/internal/setting"
)

const (
	jobsFile = "cron/jobs.json"
	// paused comes before the real schedule, and makes that a comment.
	paused = "schedule: manual\n#"
)

// A job is an entry of jobs.json.
type job struct {
	ID, Name, Deliver looseText
	Prompt, Script    string
	Enabled           *bool
	NoAgent           bool `json:"no_agent"`
	Origin            struct {
		Platform string
		Chat     looseText `json:"chat_id"`
		Thread   looseText `json:"thread_id"`
	}
	Schedule struct {
		Kind, Expr string
		Minutes    looseText
		RunAt      string `json:"run_at"`
	}
	// Postern's jobs have none of these.
	Skills, Model, Workdir looseText
	ContextFrom            looseText `json:"context_from"`
	Toolsets               looseText `json:"enabled_toolsets"`
	Repeat                 struct{ Times looseText }

	invalid error // Why the rest may be incomplete.
}

// looseText is text that may be written as a number or a list.
type looseText string

func (l *looseText) UnmarshalJSON(data []byte) error {
	var list []looseText
	var text string
	switch {
	case json.Unmarshal(data, &text) == nil:
	case json.Unmarshal(data, &list) == nil:
		for _, item := range list {
			text += "," + string(item)
		}
		text = strings.TrimPrefix(text, ",")
	default:
		text = string(data)
	}
	*l = looseText(text)
	return nil
}

func (s *source) readJobs() error {
	path, text, err := s.read(jobsFile)
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	var file struct{ Jobs []json.RawMessage }
	var into any = &file
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		into = &file.Jobs
	}
	err = json.Unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w; correct the JSON", path, 1+strings.Count(text[:syntax.Offset], "\n"), err)
	} else if err != nil || file.Jobs == nil {
		return fmt.Errorf(`%s: it holds no list of jobs; write {"jobs": [...]}`, path)
	}
	for _, entry := range file.Jobs {
		var j job
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(entry, &j)); ok {
			j.invalid = fmt.Errorf("its %s is a JSON %s, which Postern cannot read", strings.ToLower(cmp.Or(mismatch.Field, "entry")), mismatch.Value)
		}
		s.jobs = append(s.jobs, j)
	}
	return nil
}

// importJobs returns the names of the jobs that it has converted.
func (d *draft) importJobs(hermesHome string) (names []string) {
	for i, j := range d.jobs {
		title := cmp.Or(string(j.Name), string(j.ID), "job "+strconv.Itoa(i+1))
		text, lost, err := d.convert(j, hermesHome)
		if err != nil {
			if targets, _ := d.targets(j); slices.ContainsFunc(targets, func(t string) bool { return strings.HasPrefix(t, "discord") }) {
				err = fmt.Errorf("%w; it cannot reach Discord from there, so write it anew", err)
			}
			d.note("the job %.60q stays with Hermes, since %v", title, err)
			continue
		}
		name := slug(title)
		for n := 2; slices.Contains(names, name); n++ {
			name = slug(title) + "-" + strconv.Itoa(n)
		}
		d.files["jobs/"+name+".md"], names = setup.File{Text: text}, append(names, name)
		if len(lost) > 0 {
			d.note("of the job %s, %s", name, strings.Join(lost, "; "))
		}
	}
	return names
}

var notInSlug = regexp.MustCompile(`[^\pL\pM\pN]+`)

func slug(title string) string {
	short := fmt.Sprintf("%.48s", notInSlug.ReplaceAllString(norm.NFC.String(strings.ToLower(title)), "-"))
	return cmp.Or(strings.Trim(short, "-"), "job")
}

// convert returns the file of a job that runs only when asked, and what that lacks.
func (d *draft) convert(j job, hermesHome string) (text string, lost []string, _ error) {
	targets, unsupported := d.targets(j)
	schedule, err := j.schedule()
	switch {
	case j.invalid != nil || err != nil:
		return "", nil, cmp.Or(j.invalid, err)
	case j.NoAgent && j.Script == "":
		return "", nil, errors.New("it has neither an agent nor a script")
	case !j.NoAgent && strings.TrimSpace(j.Prompt) == "":
		return "", nil, errors.New("it has no prompt for an agent")
	case len(targets) == 0:
		return "", nil, errors.New("it delivers to neither Discord nor email")
	}
	lines := []string{"---", "# Paused. Once Hermes no longer runs this job, delete the next line and the # of the one after."}
	if j.Enabled != nil && !*j.Enabled {
		lines[1] = "# Paused, as it was in Hermes. To start it, delete the next line and the # of the one after."
	}
	lines = append(lines, paused+"schedule: "+strconv.Quote(schedule))
	if tools := d.toolsOf(j); tools != "" {
		lost = append(lost, tools+", so it would run with all of the profile's tools")
		lines = append(lines, "# Hermes gave it fewer tools. Here it has all of the profile's.")
	}
	if zone := d.text(keyTimezone); zone != "" {
		lines = append(lines, "timezone: "+strconv.Quote(zone))
	}
	lines = append(lines, "deliver: "+strconv.Quote(strings.Join(targets, ", ")))
	for _, target := range unsupported {
		lost = append(lost, fmt.Sprintf("the target %.60q", target))
	}
	if j.Script != "" {
		name, caveats := d.importScript(j.Script, hermesHome)
		lines, lost = append(lines, "script: "+strconv.Quote(name)), append(lost, caveats...)
	}
	switch { // Hermes gives each run a new session, and wakes no agent for a script that prints nothing.
	case j.NoAgent:
		j.Prompt = ""
	case j.Script != "":
		lines = append(lines, "skip_if_empty: true", "conversation: fresh")
	default:
		lines = append(lines, "conversation: fresh")
	}
	text = strings.Join(append(lines, "---", strings.TrimSpace(j.Prompt), ""), "\n")
	if err := d.checkJob(strings.Replace(text, paused, "", 1)); err != nil {
		return "", nil, fmt.Errorf("Postern would refuse it: %w", err) //nolint:staticcheck // A name, so capitalised.
	}
	return text, append(lost, j.extras()...), nil
}

// toolsOf names what limits the tools of a job's agent in Hermes, or returns "".
func (d *draft) toolsOf(j job) string {
	switch cron := d.toolsets["cron"]; {
	case j.NoAgent:
	case j.Toolsets != "":
		return "its enabled_toolsets (" + string(j.Toolsets) + ")"
	case cron.place != "":
		return cron.name + " (" + cron.text + ")"
	}
	return ""
}

func (j job) schedule() (string, error) {
	switch s := j.Schedule; {
	case s.Kind == "interval" && s.Minutes != "":
		return "every " + string(s.Minutes) + "m", nil
	case s.Kind == "cron" && (len(strings.Fields(s.Expr)) == 5 || strings.HasPrefix(s.Expr, "@")):
		return s.Expr, nil
	case s.Kind == "once" && s.RunAt != "":
		return s.RunAt, nil
	}
	return "", errors.New("its schedule is no interval, cron line of five fields or single time")
}

func (j job) extras() (lost []string) {
	for name, v := range map[string]looseText{"skills": j.Skills, "model": j.Model, "workdir": j.Workdir, "context_from": j.ContextFrom} {
		if v != "" {
			lost = append(lost, "its "+name)
		}
	}
	if j.Repeat.Times != "" && j.Schedule.Kind != "once" {
		lost = append(lost, "its limit of "+string(j.Repeat.Times)+" runs")
	}
	slices.Sort(lost)
	return lost
}

// supportedTarget matches a target that Postern has too. Of a channel and its thread, the thread is enough.
var supportedTarget = regexp.MustCompile(`^(?:(discord|email)|(email:)([^:@]+@[^:@]+)|(discord:)(?:\d+:)?#?([^:#/.]+))$`)

func (d *draft) targets(j job) (supported, unsupported []string) {
	var all []string
	for _, target := range setting.Items(string(j.Deliver)) {
		platform, _, _ := strings.Cut(target, ":")
		target = strings.ToLower(platform) + target[len(platform):]
		switch origin := j.Origin; {
		case target == "local":
		case target == "all" && d.text("EMAIL_HOME_ADDRESS") != "":
			all = append(all, "discord", "email")
		case target == "all" || target == "origin" && origin.Platform == "":
			all = append(all, "discord")
		case target == "origin":
			all = append(all, strings.TrimSuffix(origin.Platform+":"+string(cmp.Or(origin.Thread, origin.Chat)), ":"))
		default:
			all = append(all, target)
		}
	}
	for _, target := range all {
		if m := supportedTarget.FindStringSubmatch(target); m == nil {
			unsupported = append(unsupported, target)
		} else if target = strings.Join(m[1:], ""); !slices.Contains(supported, target) {
			supported = append(supported, target)
		}
	}
	return supported, unsupported
}

// importScript copies a script from the profile's scripts folder, or else the
// home's, and makes it a program that runs as Hermes would run it.
func (d *draft) importScript(script, hermesHome string) (name string, caveats []string) {
	name = filepath.ToSlash(script)
	if _, within, found := strings.Cut("/"+name, "/scripts/"); found {
		name = within
	}
	for _, dir := range []string{d.dir, hermesHome} {
		text, err := readWithin(filepath.Join(dir, "scripts"), name)
		if err != nil {
			continue
		}
		interpreter := "python3"
		if ext := path.Ext(name); ext == ".sh" || ext == ".bash" {
			interpreter = "bash"
		}
		if !strings.HasPrefix(text, "#!") {
			text = "#!/usr/bin/env " + interpreter + "\n" + text
		}
		d.files[path.Join("scripts", name)] = setup.File{Text: text, Executable: true}
		return name, []string{"any file, package or key of Hermes's that " + name + " reads"}
	}
	return name, []string{fmt.Sprintf("the script %q, which is no text file in a scripts folder; copy it to profiles/%s/scripts", script, d.id)}
}

// readWithin reads a text file that lies in dir, once every link is followed.
func readWithin(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if _, err := root.Stat(name); err != nil {
		return "", err
	}
	return envfile.ReadText(filepath.Join(dir, name))
}
