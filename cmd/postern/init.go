package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"postern/internal/app"
	"postern/internal/discord"
	"postern/internal/envfile"
	"postern/internal/feature/setup"
	"postern/internal/secret"
)

const howToGetAToken = `Postern needs a Discord bot. At https://discord.com/developers/applications:
  1. Choose New Application.
  2. On its Bot page, turn on Message Content Intent, and save.
  3. On the same page, choose Reset Token, and copy the token.

`

// maxPasted is far more than a token and all that may be copied with it.
const maxPasted = 4096

type initCmd struct {
	Token   *string `help:"The bot's token, or - to read it from standard input, which keeps it out of the shell's history." xor:"token"`
	NoToken bool    `help:"Ask nothing, and write the files only." xor:"token"`
}

func (c *initCmd) Run(ctx context.Context, o app.Options) error {
	written, err := setup.Init(o.Home)
	if err != nil {
		return err
	}
	if len(written) > 0 {
		fmt.Printf("Wrote in %s:\n  %s\n\n", o.Home, strings.Join(written, "\n  "))
	}
	switch {
	case c.Token != nil || !c.NoToken && atTerminal():
		if err := c.connect(ctx, o); !errors.Is(err, errSkipped) {
			return err
		}
	case len(written) == 0:
		fmt.Printf("%s is set up already; nothing was changed.\n", o.Home)
		return nil
	}
	fmt.Printf("Rehearse with `postern sandbox`, or put DISCORD_BOT_TOKEN in %s and start `postern run`.\n", filepath.Join(o.Home, ".env"))
	return nil
}

var errSkipped = errors.New("no token was given")

// connect gives the home a token that works, and says how to go on.
func (c *initCmd) connect(ctx context.Context, o app.Options) error {
	home, err := setup.Open(o.Home, o.Environ)
	if err != nil {
		return err
	}
	var bot discord.Identity
	if c.Token == nil {
		bot, err = askForToken(ctx, home, o.Version)
	} else if token, failure := c.givenToken(ctx); failure != nil {
		return failure
	} else {
		bot, err = home.UseToken(ctx, token, o.Version)
	}
	if err != nil {
		return err
	}
	fmt.Printf("The token works: it is that of the bot %q.\nInvite it to your server:\n\n  %s\n\n", bot.Name, bot.Invite)
	if !bot.ReadsContent {
		return errors.New("the token is stored, but the bot may not read messages: turn on Message Content Intent " +
			"on the Bot page at https://discord.com/developers/applications, and then run `postern doctor`")
	}
	fmt.Println("Message Content Intent is on. Once the bot is in the server, check with `postern doctor`, and start `postern run`.")
	return nil
}

func (c *initCmd) givenToken(ctx context.Context) (token secret.Value, err error) {
	text := *c.Token
	if text == "-" && atTerminal() {
		text, err = askSecret(ctx, "Token (not shown): ")
	} else if text == "-" {
		var data []byte
		if data, err = io.ReadAll(io.LimitReader(os.Stdin, maxPasted)); err == nil {
			text, err = envfile.Decode(data)
		}
	}
	if token = setup.PastedToken(text); token == "" && err == nil {
		err = errors.New("the token is empty; give the one from the Bot page at https://discord.com/developers/applications")
	}
	return token, err
}

// askForToken tries the home's token, and asks for another until Discord takes one.
func askForToken(ctx context.Context, home *setup.Home, version string) (bot discord.Identity, err error) {
	if home.Token() == "" {
		fmt.Print(howToGetAToken)
	} else if bot, err = home.TryToken(ctx, home.Token(), version); !discord.IsBadToken(err) {
		return bot, err
	}
	for {
		if err != nil {
			fmt.Print("Discord does not take that token. Choose Reset Token on the Bot page; the Client Secret is another thing.\n\n")
		}
		text, failure := askSecret(ctx, "Paste the token (it is not shown), or press Enter to skip: ")
		token := setup.PastedToken(text)
		switch {
		case failure != nil:
			return bot, failure
		case token == "":
			return bot, errSkipped
		}
		if bot, err = home.UseToken(ctx, token, version); !discord.IsBadToken(err) {
			return bot, err
		}
	}
}
