package app

import (
	"context"
	"fmt"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/feature/delivery"
	"postern/internal/mail"
	"postern/internal/setting"
)

// mailer returns the way out for mail. In the sandbox, that is a tray.
func (in *instance) mailer() gateway.Mailer {
	if in.sandbox != nil {
		return &in.tray
	}
	return mail.NewSender(func(profile string) *setting.Scope { return in.delivery.Scope(profile) })
}

// addDelivery wires `postern send` and POSTERN_ALERTS.
func (in *instance) addDelivery() {
	in.delivery = &delivery.Service{Core: in.gateway, Settings: in.settings.Load, Channel: in.destination, Rehearsal: in.sandbox != nil}
	alerts := delivery.NewAlerts(in.delivery, in.Log)
	in.features, in.onAlert = append(in.features, alerts), alerts.Raise

	delivery.Send.Serve(in.commands, func(ctx context.Context, r delivery.Request) (delivery.Result, error) {
		p, err := control.FindProfile(in.settings.Load(), r.Profile)
		if err != nil {
			return delivery.Result{}, err
		}
		return in.delivery.Send(ctx, p, r, !in.started.IsZero())
	})
}

// destination is like channel, but takes an id on trust only until Discord has
// listed the channels: a profile's policy goes by their names too.
func (in *instance) destination(nameOrID string) (chat.Channel, error) {
	c, err := in.control.Channel(nameOrID)
	switch listed := in.gateway.Ready() == nil; {
	case !listed && err != nil:
		return c, delivery.ErrUnlisted
	case listed && len(in.control.Channels(nameOrID)) <= 1 && c.Guild == 0:
		return c, fmt.Errorf("the bot sees no channel %q; check the name or id, and that the bot may view it", nameOrID)
	}
	return c, err
}
