package app

import (
	"context"
	"html/template"

	"postern/internal/feature/delivery"
	"postern/internal/feature/jobs"
	"postern/internal/mail"
	"postern/internal/sandbox/page"
)

// addJobs wires the scheduler. It runs after addDelivery.
func (in *instance) addJobs() {
	in.jobs = jobs.New(jobs.Config{
		Home: in.Home, Settings: in.settings.Load, Store: in.store, Core: in.gateway, Delivery: in.delivery,
		Alert: in.alert, Log: in.Log, OnlyWhenAsked: in.sandbox != nil,
	})
	in.jobs.Serve(in.commands, func() bool { return !in.started.IsZero() })
	in.features = append(in.features, in.jobs)
}

// A desk is the sandbox's page of mail and jobs.
type desk struct{ *instance }

func (d desk) Mail() (letters []page.Letter) {
	for _, p := range d.tray.Posts() {
		l := page.Letter{
			From: mail.Author(p), To: p.Mail.To, Subject: p.Mail.Subject, Date: p.Mail.Date,
			Text: p.Text, HTML: template.HTML(mail.HTML(p.Text)),
		}
		if s := d.delivery.Scope(p.Mail.Account); s != nil {
			if err := mail.Check(s); err != nil {
				l.Problem = err.Error()
			} else if _, err := mail.Recipient(s, ""); err != nil && p.Mail.To == delivery.Nobody {
				l.Problem = err.Error()
			}
		}
		letters = append(letters, l)
	}
	return letters
}

func (d desk) Jobs(ctx context.Context) (shown []page.Job, warnings []string, _ error) {
	list, err := jobs.AskList.Call(ctx, d.commands, struct{}{})
	for _, e := range list.Jobs {
		j := page.Job{Name: e.Name, Schedule: e.Schedule}
		if e.Last != nil {
			j.Last, j.Running = e.Last.Summary(), e.Last.State == jobs.Running
		}
		if e.Version != 0 {
			shown = append(shown, j)
		}
	}
	return shown, list.Warnings, err
}

func (d desk) Run(ctx context.Context, job string) error {
	_, err := jobs.Start.Call(ctx, d.commands, job)
	return err
}
