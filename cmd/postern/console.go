package main

import (
	"context"
	"errors"
	"fmt"

	"postern/internal/app"
	"postern/internal/setting"
)

type consoleCmd struct {
	output
	URL     string `help:"Where the browser reaches POSTERN_LISTEN, if through a tunnel or a proxy." placeholder:"URL"`
	QR      bool   `help:"Also draw the link as a QR code, for a phone."`
	Sandbox bool   `help:"Open the sandbox's console, even if the gateway is running too."`
	SignOut bool   `help:"Make no link, and sign every browser out."`
}

func (c *consoleCmd) Validate() (err error) {
	if c.QR && c.JSON {
		return errors.New("give --qr or --json, not both")
	}
	if c.SignOut && (c.QR || c.URL != "") {
		return errors.New("--sign-out makes no link, so leave out --qr and --url")
	}
	if c.URL == "" {
		return nil
	}
	if c.URL, err = setting.BaseURL().Parse(c.URL); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	return nil
}

func (c *consoleCmd) Run(ctx context.Context, o app.Options) error {
	if c.SignOut {
		return c.print(app.ConsoleSignOut(ctx, o, c.Sandbox))
	}
	link, err := app.ConsoleLink(ctx, o, c.URL, c.Sandbox)
	if err := c.print(link, err); err != nil || !c.QR {
		return err
	}
	code, err := drawQR(link.URL)
	if err != nil {
		return err
	}
	_, err = fmt.Print("\n", code)
	return err
}
