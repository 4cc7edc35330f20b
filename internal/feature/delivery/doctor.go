package delivery

import (
	"context"
	"slices"

	"postern/internal/control"
	"postern/internal/mail"
	"postern/internal/setting"
)

// AddChecks has `postern doctor` look for the channels of POSTERN_ALERTS, and log
// in to each mail account: once only, since a server may lock one that fails often.
func AddChecks(_ context.Context, l *control.Checklist) error {
	l.AddTargets(keyAlerts.Name, keyAlerts.Get(l.Settings.Settings))
	var checks []control.Check
	var accounts []*setting.Scope
	add := func(who string, s *setting.Scope) {
		if i := slices.IndexFunc(accounts, func(known *setting.Scope) bool { return mail.SameAccount(known, s) }); i >= 0 {
			checks[i].Subject += ", " + who
		} else if mail.Wanted(s) {
			accounts = append(accounts, s)
			checks = append(checks, control.Check{Topic: "Mail", Subject: who, Run: func(ctx context.Context) (string, error) { return mail.Try(ctx, s) }})
		}
	}
	add("the root", l.Settings.Settings)
	for _, p := range l.Settings.Profiles {
		add(p.ID, p.Settings)
	}
	l.Checks = append(l.Checks, checks...)
	return nil
}
