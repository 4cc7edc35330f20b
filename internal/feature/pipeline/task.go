package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"postern/internal/github"
	"postern/internal/markdown"
)

// hunkLines is how much of the diff is shown with a comment on a line.
const hunkLines = 4

// taskFile is the text that a run is given: its issue or pull request, and then the asker's own words.
func taskFile(spec runSpec, issueText string) string {
	if issueText == "" && spec.issue != 0 {
		issueText = "# Issue " + spec.target()
	}
	return strings.TrimSpace(issueText+"\n\n"+spec.task) + "\n"
}

// titleOf returns the start of a task or of an issue, for lists.
func titleOf(text string) string {
	line, _, _ := strings.Cut(strings.TrimLeft(text, "# \n"), "\n")
	return markdown.Clip(line, 80)
}

// issueTextOf is how an issue appears in a task file.
func issueTextOf(i github.Issue) string {
	return strings.TrimSpace("# " + i.Title + "\n\n" + strings.ReplaceAll(i.Body, "\r\n", "\n"))
}

// commentsText returns the comments that count on an issue, to follow the issue's text.
func (rr *repoReader) commentsText(ctx context.Context, issue github.Issue) (string, error) {
	if issue.Comments == 0 {
		return "", nil
	}
	comments, err := rr.Comments(ctx, rr.repo, issue.Number)
	if err == nil {
		comments, err = rr.counted(ctx, comments)
	}
	return feedbackText(comments), err
}

// pullText is how a pull request appears in a task file. firstTask is that of the run which opened it, if any did.
func pullText(pull github.Pull, firstTask string, feedback []github.Feedback) string {
	text := fmt.Sprintf("# %s\n\nContinue pull request #%d on its branch, which has the work so far.", pull.Title, pull.Number)
	if firstTask != "" {
		text += "\n\n## The task that the branch began with" + quoted(firstTask)
	}
	return text + feedbackText(feedback)
}

func feedbackText(feedback []github.Feedback) string {
	var text strings.Builder
	for _, f := range feedback {
		verb := "comments"
		if f.RequestsChanges {
			verb = "asks for changes"
		}
		fmt.Fprintf(&text, "\n\n## %s %s%s", f.By, verb, quoted(f.Body))
		for _, c := range f.Lines {
			fmt.Fprintf(&text, "\n\n### %s%s%s", placeOf(c), hunkEnd(c.Hunk), quoted(c.Body))
		}
	}
	return text.String()
}

// placeOf names the file and the lines of a comment. The path is quoted, since it may hold a line break.
func placeOf(c github.LineComment) string {
	place := strconv.Quote(c.Path)
	switch {
	case c.Last == 0:
		return place
	case c.First == 0 || c.First == c.Last:
		place += fmt.Sprint(", line ", c.Last)
	default:
		place += fmt.Sprintf(", lines %d to %d", c.First, c.Last)
	}
	switch {
	case c.Removed:
		place += " before the pull request"
	case c.Outdated:
		place += " of an earlier commit"
	}
	return place
}

// hunkEnd returns the last lines of a diff as a block of code.
func hunkEnd(hunk string) string {
	lines := slices.DeleteFunc(linesOf(hunk), func(line string) bool { return strings.HasPrefix(line, "@@") })
	return block("    ", lines[max(0, len(lines)-hunkLines):])
}

// quoted returns text as a quote, so that it cannot pass for a heading or for another person's words.
func quoted(text string) string { return block("> ", linesOf(text)) }

func block(prefix string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n\n" + prefix + strings.Join(lines, "\n"+prefix)
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func linesOf(text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return strings.Split(strings.Trim(lineBreaks.Replace(text), "\n"), "\n")
}
