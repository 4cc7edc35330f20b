package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/markdown"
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

// A threadWriter keeps a run's thread. Each page is a keyed post made from the
// log alone, so after a restart the writer edits what the last process posted.
type threadWriter struct {
	*Pipeline
	request work.Request
	host    work.Host
	run     Run
	output  output
	shown   [maxPages + 1]string
	waiting string   // The line of the lead that says that the run waits.
	absence string   // The message about a node that is away, while it is.
	masked  []string // The names of the secrets in the output so far.
}

func (p *Pipeline) newThreadWriter(request work.Request, h work.Host, r Run) *threadWriter {
	return &threadWriter{Pipeline: p, request: request, host: h, run: r, output: newOutput(p.runner, r.job(), p.Settings().Redactor().Values())}
}

// follow opens the thread and shows the output there, until the run has ended.
func (w *threadWriter) follow(ctx context.Context, ended <-chan struct{}) {
	if err := w.openThread(ctx); err != nil {
		w.warn(ctx, "thread", "has no thread of its own", err)
	}
	began := time.Now()
	for final := false; !final && ctx.Err() == nil; {
		select {
		case <-time.After(min(max(time.Since(began)/20, shortestPause), longestPause)):
		case <-ended:
			final = true
		}
		if err := w.showPlace(ctx); err != nil {
			w.warn(ctx, "lead", "cannot update its first message", err)
		}
		if err := w.showAbsence(ctx); err != nil {
			w.warn(ctx, "absence", "cannot say whether its node is away", err)
		}
		w.output.addSecrets(w.Settings().Redactor().Values()) // A run gets the token of the moment when it leaves the queue.
		w.output.noting = w.Settings().Redactor().Noting(&w.masked)
		if w.shown[0] == "" && !final && w.noOutputYet() {
			began = time.Now() // The run may still be queued.
		} else if err := w.show(ctx, final); err != nil {
			w.warn(ctx, "output", "cannot show its output", err)
		}
	}
}

// showPlace edits the lead when the run's place in the queue has changed.
func (w *threadWriter) showPlace(ctx context.Context) error {
	line := w.waitingLine(w.run.Number)
	if line == w.waiting {
		return nil
	}
	w.waiting = line
	return w.host.Post(ctx, work.PostRequest{Key: work.LeadKey, Text: w.lead(w.run) + line, Buttons: w.buttons()})
}

func (w *threadWriter) buttons() []chat.Button {
	return []chat.Button{{Label: "Cancel", Name: actionCancel, Arg: strconv.Itoa(w.run.Number), Danger: true}}
}

func (w *threadWriter) noOutputYet() bool {
	size, err := w.output.size()
	return size == 0 && err == nil
}

func (w *threadWriter) warn(ctx context.Context, name, what string, err error) {
	if ctx.Err() == nil {
		w.Log.Warn("a run "+what, "run", w.run.Number, "err", err)
		text := fmt.Sprintf("⚠️ Run %d %s: %s", w.run.Number, what, markdown.Escape(w.cause(err)))
		_ = w.host.Post(ctx, work.PostRequest{Key: name, Text: text}) // The warning is in the log.
	}
}

func (w *threadWriter) openThread(ctx context.Context) error {
	r, from := w.run, w.request.From
	in, placeErr := w.place(ctx)
	thread, err := w.host.OpenThread(ctx, work.Thread{
		In: in, Title: fmt.Sprintf(threadPrefix+"%d · %s %s", r.Number, r.target(), r.Title), Lead: w.lead(r), Detached: true,
		Buttons: w.buttons(),
	})
	inherited := r.first() != r.Number // The channel shows no new lead for such a thread.
	if thread.ID == 0 || thread == r.thread && !inherited {
		return err
	}
	pointer := fmt.Sprintf("Run %d is in <#%s>.", r.Number, thread.ID)
	if thread.ID != from.ID && (inherited || thread.Parent != from.ID) {
		err = cmp.Or(err, w.Core.Notify(ctx, chat.Post{Channel: from, Text: pointer}, r.turn+"/pointer"))
	}
	if spec, _ := specOf(w.request); spec.linkIn.ID != 0 && spec.linkIn.ID != from.ID { // A request without a spec asks for no link.
		err = cmp.Or(err, w.Core.Notify(ctx, chat.Post{Channel: spec.linkIn, Text: pointer}, r.turn+"/link"))
	}
	failed := w.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.SetThread(ctx, encodeThread(thread), r.Number) })
	if placeErr != nil {
		w.warn(ctx, "place", "is not in PIPELINE_CHANNEL", placeErr)
	}
	return cmp.Or(err, failed)
}

func encodeThread(thread chat.Channel) string {
	encoded, _ := json.Marshal(thread) // Ids and strings always encode.
	return string(encoded)
}

// place returns where to open the thread: where the run was asked for if all else fails.
func (w *threadWriter) place(ctx context.Context) (chat.Channel, error) {
	from := w.request.From
	if w.run.Continues != 0 && w.run.thread.ID != 0 {
		return w.run.thread, nil
	}
	if name := keyChannel.Get(w.request.Profile.Settings); name != "" {
		in, err := w.Channel(name)
		if err == nil && !w.Settings().AllowsChannel(w.request.Profile, in) { // Nobody could cancel or halt it there.
			err = fmt.Errorf("DISCORD_ALLOWED_CHANNELS or DISCORD_IGNORED_CHANNELS keeps %s out of %s", w.request.Profile.Name, in.Label())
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
	earlier, err := read(ctx, w.tables, func(q *db.Queries) (int64, error) { return q.CountRunsInThread(ctx, from.ID.String()) })
	if earlier > 0 {
		return chat.Channel{ID: from.Parent, Guild: from.Guild, Name: from.ParentName}, err
	}
	return from, err
}

func (w *threadWriter) lead(r Run) string {
	text := fmt.Sprintf("**Run %d** · %s · for %s", r.Number, markdown.Escape(r.target()), markdown.Escape(r.Asker))
	if r.Title != "" {
		text += "\n> " + markdown.Escape(r.Title)
	}
	if len(w.request.Attachments) > 0 && w.request.By.Kind == chat.Person {
		text += "\n⚠️ A run gets the text of a message, and not its files."
	}
	return text
}

// show posts or edits each page that has changed.
func (w *threadWriter) show(ctx context.Context, final bool) error {
	pages, err := pagesOf(w.output, final)
	for len(pages) < len(w.shown) && w.shown[len(pages)] != "" { // A carriage return has taken text back.
		pages = append(pages, "-# Overwritten.")
	}
	for i, page := range pages {
		if err == nil && page != w.shown[i] {
			w.shown[i] = page
			err = w.host.Post(ctx, work.PostRequest{Key: "page" + strconv.Itoa(i), Text: page, Masked: w.masked})
		}
	}
	return err
}

func pagesOf(o output, final bool) ([]string, error) {
	start, err := o.read(0, pagedBytes, final)
	if err != nil {
		return nil, err
	}
	pages := markdown.Split(codeBlock(start), chat.MaxText)
	size, err := o.size()
	if err != nil || len(pages) <= maxPages && size <= pagedBytes {
		return pages, err
	}
	latest, err := o.last(latestBytes, final)
	return append(pages[:min(len(pages), maxPages)], fmt.Sprintf("-# The latest of %s\n%s", sizeText(size), codeBlock(latest))), err
}

// codeBlock returns text as a code block that the text cannot close, or "" if it is blank.
func codeBlock(text string) string {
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
func (w *threadWriter) result(r Run) work.Result {
	result := work.Result{Text: headline(r), Ping: true, Buttons: resultButtons(r)}
	if r.PullURL != "" { // An agent that asked sees no buttons.
		result.Text += "\n<" + r.PullURL + ">"
	}
	if r.Pull != 0 && r.Continues == 0 {
		result.Text += fmt.Sprintf("\n-# To have it changed, reply here, or review it and mention `@%s`.", r.Profile)
	}
	if r.note != "" {
		result.Text += "\n⚠️ " + markdown.Escape(r.note)
	}
	if quote, err := w.output.last(quoteBytes, true); err == nil && w.request.By.Kind == chat.Profile {
		result.Text += "\n" + codeBlock(quote)
	}
	if log, err := logFile(w.output); err != nil {
		result.Text += "\n⚠️ The log cannot be read: " + markdown.Escape(w.cause(err))
	} else if log != "" {
		result.Files = []adapters.File{{Name: fmt.Sprintf("run-%d.log", r.Number), Data: []byte(log)}}
	}
	result.Masked = w.masked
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
	return stateEmoji[r.State] + " " + markdown.Escape(markdown.Clip(r.sentence(), 600))
}

// resultButtons returns the buttons for a run that has ended.
func resultButtons(r Run) (buttons []chat.Button) {
	if r.Pull != 0 {
		buttons = append(buttons, chat.Button{Label: fmt.Sprint("Pull request #", r.Pull), URL: r.PullURL})
	}
	if !r.Succeeded() && !r.lacksBranch() {
		buttons = append(buttons, chat.Button{Label: "Retry", Name: actionRetry, Arg: strconv.Itoa(r.Number)})
	}
	return buttons
}
