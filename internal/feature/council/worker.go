package council

import (
	"context"
	"fmt"
	"strings"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// recapLength is how much of each failure a result repeats.
const recapLength = 200

// Work answers a message to a council, or goes on with the answer.
func (s *Service) Work(ctx context.Context, r work.Request, h work.Host) (work.Result, error) {
	if !r.Addressed {
		return work.Result{}, nil
	}
	q, err := requestOf(r)
	if err != nil {
		return work.Result{}, err
	}
	if q.Verb == verbResume {
		return s.resume(ctx, r, h, q.ID)
	}
	d, err := record.OrZero(s.load(ctx, r.ID))
	switch {
	case err != nil, d != nil:
	case q.Verb == verbDeliberate && (q.Question != "" || len(r.Attachments) > 0):
		d = &Deliberation{ID: r.ID, Asker: r.By.Name, Agent: r.By.Profile, Channel: r.From, Question: q.Question}
		if d.Briefs, err = readBriefs(ctx, h, q.Question, r.Attachments); err == nil {
			err = s.begin(ctx, r.Profile, d)
		}
	case q.Verb == verbGoOn:
		d, err = s.find(ctx, q.ID)
	case q.Verb == verbRetry && q.ID != "":
		return s.republish(ctx, r, h, q.ID)
	default:
		return work.Result{Text: fmt.Sprintf("Nothing was started. To put a question to the council, write `@%s deliberate <question>`, "+
			"with any brief attached as a text file.", r.Profile.Name)}, nil
	}
	if err != nil {
		return work.Result{}, err
	}
	return s.runInThread(ctx, r, h, d)
}

// runInThread takes a deliberation from wherever it stands to its result.
func (s *Service) runInThread(ctx context.Context, r work.Request, h work.Host, d *Deliberation) (work.Result, error) {
	if err := s.reserve(ctx, h, d); err != nil {
		return work.Result{}, err
	}
	if err := s.openThread(ctx, h, d); err != nil {
		return work.Result{}, err
	}
	if err := s.deliberate(ctx, r.Profile, d, h); err != nil {
		return work.Result{}, err
	}
	result, err := s.report(ctx, r, h, d)
	if err != nil {
		return result, err
	}
	s.Log.Info("a council has concluded", "profile", d.Council, "turn", d.ID, "verdict", d.Verdict(), "transcript", d.Publication.String())
	handOff, buttons, err := s.offer(ctx, r.Profile, d)
	result.Text, result.Buttons = strings.TrimSpace(result.Text+"\n"+handOff), buttons
	// An agent or a job hears only the result, where a person has read the thread.
	if r.By.Kind != chat.Person && d.Synthesis() != "" {
		result.Text += "\n\n" + d.Synthesis()
	}
	return result, err
}

// openThread moves a deliberation into a thread, once. Without a thread it goes on where it was asked for.
func (s *Service) openThread(ctx context.Context, h work.Host, d *Deliberation) (err error) {
	if d.Thread.ID == 0 {
		if d.Thread, err = h.OpenThread(ctx, work.Thread{In: d.Channel, Title: d.Title, Lead: d.lead()}); err != nil && ctx.Err() == nil {
			err = h.Post(ctx, work.PostRequest{Key: "no thread", Text: "⚠️ There is no thread for this: " + markdown.Escape(s.Settings().Redactor().Line(err.Error()))})
		}
	}
	if err != nil {
		return err
	}
	d.Awaited = d.Thread.ID != 0
	defer s.opened.Notify()
	return s.save(ctx, d)
}

// lead says who asks what.
func (d *Deliberation) lead() string {
	return fmt.Sprintf("⚖️ %s asks: **%s**", markdown.Escape(d.Asker), markdown.Escape(d.Title))
}

// republish tries again to publish a transcript. It asks no member.
func (s *Service) republish(ctx context.Context, r work.Request, h work.Host, id string) (work.Result, error) {
	d, err := s.find(ctx, id)
	switch {
	case err != nil:
	case d.Council != r.Profile.ID:
		err = fmt.Errorf("that deliberation belongs to the council %s; ask that one", d.Council)
	case !d.concluded():
		err = fmt.Errorf("its rounds are not over; if it was stopped, %s", s.howToGoOn(d))
	default:
		err = s.publish(ctx, r.Profile, d)
	}
	if err != nil {
		return work.Result{}, err
	}
	return s.report(ctx, r, h, d)
}

// report returns the verdict, with the transcript. If that is not published, it
// first posts why. The Retry button has a message to itself, since a press takes
// all buttons off one.
func (s *Service) report(ctx context.Context, r work.Request, h work.Host, d *Deliberation) (work.Result, error) {
	lines := []string{"✅ **" + d.Verdict() + "**"}
	if !d.Reviewed() {
		lines = []string{"⚠️ **" + d.Verdict() + "** It is not handed off."}
	}
	for _, member := range d.membersWhere((*Member).failed) {
		lines = append(lines, "- "+markdown.Escape(markdown.Clip(member.label()+": "+member.Failure, recapLength)))
	}
	var err error
	switch p := d.Publication; {
	case p.URL != "":
		lines = append(lines, p.String())
	case p.Done:
		lines = append(lines, markdown.Escape(p.String()))
	default:
		lines = append(lines, fmt.Sprintf("The transcript is stored and attached, but not published. `@%s retry %s` tries again.", r.Profile.Name, d.ID))
		err = h.Post(ctx, work.PostRequest{
			Key: "unpublished", Text: "⚠️ " + markdown.Escape(p.String()),
			Buttons: []chat.Button{{Label: "Retry", Name: buttonRetry, Arg: d.ID}},
		})
	}
	return work.Result{Text: strings.Join(lines, "\n"), Files: []adapters.File{d.transcript(s.Settings())}, Ping: true}, err
}
