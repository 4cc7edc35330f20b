package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/tool"
	"postern/internal/work"
)

// Tools returns the tools by which an agent sets, lists and cancels its reminders.
func (s *Scheduler) Tools() []tool.Tool {
	list := tool.New("list_schedules", "List what you have scheduled, with the id and the next time of each.", asCommand(s, s.listSchedules))
	list.ReadOnly = true
	return []tool.Tool{
		tool.New("schedule",
			"Set a reminder for yourself, once or repeating. When it is due you are woken here with the prompt, and your reply is posted. "+
				"Use it for anything that you are to do or say later. Then end your turn; do not wait.",
			asCommand(s, s.schedule)),
		list,
		tool.New("cancel_schedule", "Cancel something that you have scheduled. list_schedules gives the ids.", asCommand(s, s.cancelSchedule)),
	}
}

// asCommand has a tool work as a command does, under the lock and on the files as they stand.
func asCommand[In any](s *Scheduler, run func(context.Context, tool.Call, In) (string, error)) func(context.Context, tool.Call, In) (string, error) {
	return func(ctx context.Context, call tool.Call, in In) (string, error) {
		return afterScan(s, func(ctx context.Context, _ chat.Actor, in In) (string, error) { return run(ctx, call, in) })(ctx, call.Actor, in)
	}
}

type scheduleArguments struct {
	When     string `json:"when" jsonschema:"Once: \"in 20m\", \"15:30\", \"tomorrow 09:00\" or \"2030-12-31 09:00\". Repeating: \"every 2h\", or cron, as in \"0 9 * * 1-5\""`
	Prompt   string `json:"prompt" jsonschema:"What you are to do then, complete in itself, as in \"Remind Ada to call the bank\""`
	Timezone string `json:"timezone,omitempty" jsonschema:"Such as Europe/Paris. By default, the server's"`
	To       string `json:"to,omitempty" jsonschema:"Only if the reply is to go elsewhere: a channel, \"email\" or a mail address"`
}

// schedule names the job after the call's key, so a repeated call finds the job that it has added.
func (s *Scheduler) schedule(ctx context.Context, call tool.Call, args scheduleArguments) (string, error) {
	name, _, err := s.resolveToWrite(call.Actor, "reminder-"+work.TurnID(call.Key)[:10])
	if err != nil {
		return "", err
	}
	if f := s.files[name]; f != nil && f.job != nil {
		return s.describeScheduled(name), nil
	}
	if runs, err := s.runs(ctx, name, 1); err != nil || len(runs) > 0 {
		return "You scheduled this before, and it has come due already.", err
	}
	if strings.TrimSpace(args.Prompt) == "" {
		return "", errors.New("prompt is empty; write what you are to do when the reminder wakes you")
	}
	header, err := s.headerFor(ctx, call.Actor, args)
	if err != nil {
		return "", err
	}
	if _, err := s.add(ctx, call.Actor, AddRequest{Name: name, Header: header, Text: args.Prompt, Replace: true, reminder: true}); err != nil {
		return "", err
	}
	return s.describeScheduled(name), nil
}

func (s *Scheduler) headerFor(ctx context.Context, by chat.Actor, args scheduleArguments) (h Header, err error) {
	h.Timezone = args.Timezone
	zone, err := time.LoadLocation(cmp.Or(h.Timezone, "Local"))
	if err != nil {
		return h, fmt.Errorf("timezone is %.60q; use a name such as Europe/Paris, America/New_York or UTC", h.Timezone)
	}
	// This may wait for Discord, so it comes first: a short delay would pass meanwhile.
	to, in, err := s.Delivery.Resolve(ctx, by, args.To)
	if err != nil {
		return h, err
	}
	if !to.IsMail() && in.ID == by.Channel.ID {
		to = here
	}
	h.Deliver = []string{string(to)}
	h.Schedule, err = scheduleFor(args.When, s.now().In(zone))
	return h, err
}

// describeScheduled is what an agent is told of a reminder that it has set.
func (s *Scheduler) describeScheduled(name string) string {
	text := "Scheduled: " + s.describeForAgent(name, s.files[name]) + "\nIt is now " + s.now().In(s.files[name].job.zone).Format(timeLayout) + "."
	if every, ok := s.files[name].job.schedule.(interval); ok && time.Duration(every) < agentGap {
		text += " It runs every five minutes, which is the most often that you may be woken."
	}
	return text
}

// describeForAgent returns one line about a job that is in force.
func (s *Scheduler) describeForAgent(name string, f *file) string {
	e := s.entry(name)
	_, id, _ := strings.Cut(name, "/")
	when := "once"
	if _, single := f.job.schedule.(once); !single {
		when = fmt.Sprintf("schedule %q", e.Schedule)
	}
	if !e.Next.IsZero() {
		when += ", next at " + e.next()
	}
	to := joined(e.Deliver)
	if f.job.here {
		to = f.owner.Channel.Label()
	}
	return fmt.Sprintf("id %s, %s, reply to %s: %q", id, when, to, markdown.Clip(f.job.prompt, excerptLength))
}

// listSchedules shows the profile's jobs that the starter may change, and those that were added in the agent's channel.
func (s *Scheduler) listSchedules(ctx context.Context, call tool.Call, _ struct{}) (string, error) {
	by := call.Actor
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		f := s.files[name]
		addedHere := f.owner.isAgent() && by.Channel.ID != 0 && f.owner.Channel.ID == by.Channel.ID
		if profileOf(name) == by.Profile && f.job != nil && (addedHere || s.mayChange(ownerOf(by), f.owner)) {
			lines = append(lines, s.describeForAgent(name, f)+" (added by "+cmp.Or(f.owner.addedBy(), "an operator")+")")
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "You have nothing scheduled."), s.Delivery.Show(ctx, call, "listed its schedules")
}

type cancelArguments struct {
	ID string `json:"id" jsonschema:"The id, as schedule or list_schedules gave it"`
}

// cancelSchedule lets a run that has begun go on, since that may be the turn that asks.
func (s *Scheduler) cancelSchedule(ctx context.Context, call tool.Call, args cancelArguments) (string, error) {
	by, unknown := call.Actor, fmt.Errorf("you have no schedule with the id %.80q; list_schedules gives the ids", args.ID)
	name, _, err := s.resolve(by, strings.TrimPrefix(args.ID, "id "))
	if err != nil {
		return "", unknown
	}
	f := s.files[name]
	switch {
	case f == nil:
		if versions, err := s.versions(ctx, name); err != nil || len(versions) == 0 {
			return "", cmp.Or(err, unknown)
		}
		return "It is gone already, and will not run.", nil
	case !f.owner.isAgent():
		return "", errors.New("an operator added that job, and only an operator can delete it; say so in your reply")
	case !s.mayChange(ownerOf(by), f.owner):
		return "", fmt.Errorf("that was scheduled for %s, and you are working for %s; %s or an operator can cancel it",
			f.owner.worksFor(), ownerOf(by).worksFor(), f.owner.Starter.Name)
	}
	// The notice comes first: once the file is gone, a call that is repeated after a crash returns above, with no notice.
	if err := s.Delivery.Show(ctx, call, "cancelled "+markdown.Escape(name)); err != nil {
		return "", err
	}
	if err := s.removeFile(name); err != nil {
		return "", err
	}
	s.Log.Info("an agent has cancelled a job", "job", name, "starter", by.Starter.Name)
	return "Cancelled.", s.scan(ctx, 0)
}
