package main

import (
	"context"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"postern/internal/sandbox"
)

type discordKey struct{}

// startDiscord gives a script a Discord of its own, whose bot has the token $TOKEN.
func startDiscord(env *testscript.Env) error {
	server, err := sandbox.Start(sandbox.Options{})
	if err != nil {
		return err
	}
	env.Defer(func() { server.Close() })
	env.Values[discordKey{}] = server
	env.Setenv("POSTERN_DISCORD_URL", server.APIURL())
	env.Setenv("TOKEN", server.Token())
	return nil
}

// discord VERB ARGS... changes or checks the script's Discord.
func discordCommand(ts *testscript.TestScript, _ bool, args []string) {
	s := ts.Value(discordKey{}).(*sandbox.Server)
	permissions := map[string]sandbox.Permission{
		"nothing": 0, "view": sandbox.ViewChannel, "send": sandbox.SendMessages, "webhooks": sandbox.ManageWebhooks, "roles": sandbox.ManageRoles,
	}
	switch args[0] {
	case "intent-off":
		s.SetMessageContent(s.Bot(), false)
	case "down":
		s.Inject(sandbox.Fault{Answer: sandbox.Status(502)})
	case "deny": // deny CHANNEL|server PERMISSION
		place := s.Guild()
		if args[1] != "server" {
			place = s.Channel(args[1])
		}
		s.Deny(place, permissions[args[2]])
	case "add-bot": // add-bot NAME VARIABLE
		ts.Setenv(args[2], s.AddBot(args[1]).Token)
	case "add-channel": // add-channel NAME VARIABLE
		ts.Setenv(args[2], s.AddChannel(s.Guild(), args[1]))
	case "add-archived-thread": // add-archived-thread VARIABLE
		ts.Setenv(args[1], s.StartThread(s.User("you"), s.Channel("general"), "old"))
		s.Archive(ts.Getenv(args[1]))
	case "cloudflare":
		s.Inject(sandbox.Fault{Times: 2, Answer: sandbox.CloudflareBlock()})
	case "add-server":
		s.AddGuild(args[1])
	case "await-connection":
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		ts.Check(s.Wait(ctx, func() bool { return s.Counters().Connected > 0 }))
	case "sessions":
		if got := strconv.Itoa(s.Counters().Identifies); got != args[1] {
			ts.Fatalf("Discord saw %s sessions", got)
		}
	case "unasked":
		if asked := s.Requests("", ""); len(asked) > 0 {
			ts.Fatalf("Discord was asked %s %s", asked[0].Method, asked[0].Path)
		}
	case "only-read":
		if writes := len(s.Requests("", "")) - len(s.Requests("GET", "")); writes+s.Counters().Identifies > 0 {
			ts.Fatalf("Discord saw %d writes and %d sessions", writes, s.Counters().Identifies)
		}
	default:
		ts.Fatalf("no such verb")
	}
}
