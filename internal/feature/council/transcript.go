package council

import (
	"fmt"
	"regexp"
	"strings"

	"postern/adapters"
	"postern/internal/markdown"
	"postern/profiles"
)

// transcript returns the deliberation as a Markdown file, without the home's
// secrets. What others wrote is quoted, so that none of it can pass for a
// heading or swallow the rest.
func (d *Deliberation) transcript(set *profiles.Set) adapters.File {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n**%s**\n\nAsked by %s on %s.\n", markdown.Escape(d.Title), d.Verdict(),
		markdown.Escape(d.Asker), d.Began.UTC().Format("2006-01-02 at 15:04 UTC"))
	mask := set.Redactor().Redact
	section := func(heading, text string) {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", markdown.Escape(mask(heading)), quote(mask(text)))
	}
	if d.Question != "" {
		section("Question", d.Question)
	}
	for _, brief := range d.Briefs {
		section("Brief: "+brief.Name, brief.Text)
	}
	for i, role := range rounds {
		for _, member := range d.membersWhere(func(s *Member) bool { return s.Role == role }) {
			heading := fmt.Sprintf("Round %d: %s", i+1, member.label())
			if member.Failure != "" {
				section(heading+" did not answer", member.Failure)
				continue
			}
			section(heading, member.Answer)
			for _, f := range member.Files {
				fmt.Fprintf(&b, "\nIt attached %s, which is not part of this transcript.\n", markdown.Escape(mask(f.Name)))
			}
		}
	}
	return adapters.File{Name: d.name() + ".md", Type: "text/markdown", Data: []byte(b.String())}
}

var lineStarts = regexp.MustCompile(`\r\n|\r|\n`)

func quote(text string) string {
	lines := lineStarts.Split(text, -1)
	for i, line := range lines {
		if lines[i] = "> " + line; line == "" {
			lines[i] = ">"
		}
	}
	return strings.Join(lines, "\n")
}

// summary returns the description of the pull request. It holds no text of the
// members', where GitHub would act on an @name or a "fixes #12".
func (d *Deliberation) summary(path string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n\nThe question, the three rounds and the synthesis are in `%s`.\n\n", d.Verdict(), path)
	for _, member := range d.membersWhere((*Member).failed) {
		fmt.Fprintf(&b, "    %s\n", member.failureText()) // Indented, and so shown as code.
	}
	return b.String()
}
