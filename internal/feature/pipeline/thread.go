package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/secret"
	"postern/internal/store"
	"postern/internal/work"
)

const (
	threadPrefix = "Run "
	// The start of a run's output fills at most maxPages messages, from at most
	// pagedBytes. After them one more message shows the latest lines.
	maxPages    = 8
	pagedBytes  = 32 << 10
	latestBytes = 1200
	// The file at the end has the start and the end of a longer log.
	fileStart, fileEnd = 256 << 10, 768 << 10
	// The result quotes the end of the output, for an agent that asked.
	quoteBytes = 400
	// The thread is brought up to date less often as a run gets older.
	shortestPause, longestPause = time.Second, 10 * time.Second
)

// A teller keeps a run's thread. Each page is a named remark made from the log
// alone, so after a restart it edits what the last process posted.
type teller struct {
	*Pipeline
	request work.Request
	host    work.Host
	run     Run
	output  output
	shown   [maxPages + 1]string
}

func (p *Pipeline) newTeller(request work.Request, h work.Host, r Run) *teller {
	return &teller{Pipeline: p, request: request, host: h, run: r, output: newOutput(p.runner, r.job(), p.Settings().Secrets())}
}

// tell opens the thread and shows the output there, until the run has ended.
func (t *teller) tell(ctx context.Context, ended <-chan struct{}) {
	if err := t.openThread(ctx); err != nil {
		t.warn(ctx, "thread", "has no thread of its own", err)
	}
	began := time.Now()
	for final := false; !final && ctx.Err() == nil; {
		select {
		case <-time.After(min(max(time.Since(began)/20, shortestPause), longestPause)):
		case <-ended:
			final = true
		}
		t.output.hide(t.Settings().Secrets()) // A run gets the token of the moment when it leaves the queue.
		if t.shown[0] == "" && !final && t.silent() {
			began = time.Now() // It is still in the queue.
		} else if err := t.show(ctx, final); err != nil {
			t.warn(ctx, "output", "cannot show its output", err)
		}
	}
}

func (t *teller) silent() bool {
	size, err := t.output.size()
	return size == 0 && err == nil
}

func (t *teller) warn(ctx context.Context, name, what string, err error) {
	if ctx.Err() == nil {
		t.Log.Warn("a run "+what, "run", t.run.Number, "err", err)
		text := fmt.Sprintf("⚠️ Run %d %s: %s", t.run.Number, what, markdown.Escape(secret.RedactLine(err.Error(), t.Settings().Secrets())))
		_ = t.host.Post(ctx, work.PostRequest{Key: name, Text: text}) // The log has it.
	}
}

func (t *teller) openThread(ctx context.Context) error {
	r, from := t.run, t.request.From
	in, misplaced := t.place(ctx)
	thread, err := t.host.OpenThread(ctx, work.Thread{
		In: in, Title: fmt.Sprintf(threadPrefix+"%d · %s %s", r.Number, r.target(), r.Title), Lead: t.lead(r), Detached: true,
		Buttons: []chat.Button{{Label: "Cancel", Name: actionCancel, Arg: strconv.Itoa(r.Number), Danger: true}},
	})
	if thread.ID == 0 || thread == r.thread {
		return err
	}
	if thread.ID != from.ID && thread.Parent != from.ID {
		pointer := chat.Post{Channel: from, Text: fmt.Sprintf("Run %d is in <#%s>.", r.Number, thread.ID)}
		err = cmp.Or(err, t.Core.Notify(ctx, pointer, r.turn+"/pointer"))
	}
	_, failed := t.ledger.write(ctx, "UPDATE runs SET thread = ? WHERE number = ?", store.JSON(&thread), r.Number)
	if misplaced != nil {
		t.warn(ctx, "place", "is not in PIPELINE_CHANNEL", misplaced)
	}
	return cmp.Or(err, failed)
}

// place returns where to open the thread: where the run was asked for if all else fails.
func (t *teller) place(ctx context.Context) (chat.Channel, error) {
	from := t.request.From
	if name := keyChannel.Get(t.request.Profile.Settings); name != "" {
		in, err := t.Channel(name)
		if err == nil && !t.Settings().AllowsChannel(t.request.Profile, in) { // Nobody could cancel or halt it there.
			err = fmt.Errorf("DISCORD_ALLOWED_CHANNELS or DISCORD_IGNORED_CHANNELS keeps %s out of %s", t.request.Profile.Name, in.Label())
		}
		if err != nil {
			return from, err
		}
		return in, nil
	}
	if from.Parent == 0 || !strings.HasPrefix(from.Name, threadPrefix) {
		return from, nil
	}
	// A retry is asked for in the thread of the run before, and gets its own beside that.
	taken, err := readOne(ctx, t.ledger, store.Scalar[bool], "SELECT true FROM runs WHERE thread ->> 'id' = ?", from.ID.String())
	if taken {
		return chat.Channel{ID: from.Parent, Guild: from.Guild, Name: from.ParentName}, err
	}
	return from, err
}

func (t *teller) lead(r Run) string {
	text := fmt.Sprintf("**Run %d** · %s · for %s", r.Number, markdown.Escape(r.target()), markdown.Escape(r.Asker))
	if r.Title != "" {
		text += "\n> " + markdown.Escape(r.Title)
	}
	if len(t.request.Attachments) > 0 && t.request.By.Kind == chat.Person {
		text += "\n⚠️ A run gets the text of a message, and not its files."
	}
	return text
}

// show posts or edits each page that has changed.
func (t *teller) show(ctx context.Context, final bool) error {
	pages, err := pagesOf(t.output, final)
	for len(pages) < len(t.shown) && t.shown[len(pages)] != "" { // A carriage return has taken text back.
		pages = append(pages, "-# Overwritten.")
	}
	for i, page := range pages {
		if err == nil && page != t.shown[i] {
			t.shown[i] = page
			err = t.host.Post(ctx, work.PostRequest{Key: "page" + strconv.Itoa(i), Text: page})
		}
	}
	return err
}

func pagesOf(o output, final bool) ([]string, error) {
	start, err := o.read(0, pagedBytes, final)
	if err != nil {
		return nil, err
	}
	pages := markdown.Split(fenced(start), chat.MaxText)
	size, err := o.size()
	if err != nil || len(pages) <= maxPages && size <= pagedBytes {
		return pages, err
	}
	latest, err := o.last(latestBytes, final)
	return append(pages[:min(len(pages), maxPages)], fmt.Sprintf("-# The latest of %s\n%s", sizeText(size), fenced(latest))), err
}

// fenced returns text as a code block that nothing in it can close, or "" if it is blank.
func fenced(text string) string {
	if text = strings.TrimRight(text, " \t\n"); text == "" {
		return ""
	}
	const lookalike = "\u02cb\u02cb\u02cb"
	return "```\n" + strings.ReplaceAll(text, "```", lookalike) + "\n```"
}

func sizeText(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.0f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// result is the last message of a run.
func (t *teller) result(r Run) work.Result {
	result := work.Result{Text: headline(r), Ping: true}
	if !r.Succeeded() {
		result.Buttons = retryButton(r)
	}
	if r.note != "" {
		result.Text += "\n⚠️ " + markdown.Escape(r.note)
	}
	if quote, err := t.output.last(quoteBytes, true); err == nil && t.request.By.Kind == chat.Profile {
		result.Text += "\n" + fenced(quote)
	}
	if log, err := logFile(t.output); err != nil {
		result.Text += "\n⚠️ The log cannot be read: " + markdown.Escape(secret.RedactLine(err.Error(), t.Settings().Secrets()))
	} else if log != "" {
		result.Files = []adapters.File{{Name: fmt.Sprintf("run-%d.log", r.Number), Data: []byte(log)}}
	}
	return result
}

func logFile(o output) (string, error) {
	size, err := o.size()
	if err != nil || size <= fileStart+fileEnd {
		text, failed := o.read(0, size, true)
		return text, cmp.Or(err, failed)
	}
	start, err := o.read(0, fileStart, true)
	end, failed := o.last(fileEnd, true)
	gap := fmt.Sprintf("\n\n[%s are left out here. `postern runs follow` prints everything.]\n\n", sizeText(size-fileStart-fileEnd))
	return start + gap + end, cmp.Or(err, failed)
}

// headline says how a run stands, in Markdown.
func headline(r Run) string {
	return symbols[r.State] + " " + markdown.Escape(markdown.Clip(r.String(), 600))
}

func retryButton(r Run) []chat.Button {
	return []chat.Button{{Label: "Retry", Name: actionRetry, Arg: strconv.Itoa(r.Number)}}
}
