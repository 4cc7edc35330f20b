package acp_test

import (
	"context"
	"errors"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"postern/adapters"
	"postern/internal/secret"
)

func TestRequestShowsTheCommandAndPassesOnTheChoice(t *testing.T) {
	b := newBench(t)
	want := adapters.Approval{Title: "Clean the build", Detail: `command: rm -r "build" ` + secret.Mask, Choices: []adapters.Choice{
		{ID: "yes", Label: "Allow"}, {ID: "never", Label: "Never", Denies: true}, {ID: "no", Label: "Deny", Denies: true},
	}}
	for chosen, told := range map[string]string{"yes": "yes", "never": "never", "": "no"} {
		b.approve = func(_ context.Context, got adapters.Approval) string {
			if !reflect.DeepEqual(got, want) {
				t.Errorf("asked %+v, want %+v", got, want)
			}
			return chosen
		}
		b.want(turnOf("ask"), "I was told "+told+".")
	}
}

func TestChoiceMadeAsTheTurnIsHaltedAllowsNothing(t *testing.T) {
	b := newBench(t)
	ctx, halt := context.WithCancelCause(t.Context())
	defer halt(nil)
	b.approve = func(asking context.Context, _ adapters.Approval) string {
		halt(errHalted)
		<-asking.Done()
		return "yes"
	}
	if _, err := b.Answer(ctx, turnOf("ask"), b); !errors.Is(err, errHalted) {
		t.Errorf("got %v, want the cause", err)
	}
	if told := b.lines("heard", `"selected"`); len(told) > 0 {
		t.Errorf("it was told %s", told)
	}
}

func TestExampleAgentOfTheSDK(t *testing.T) {
	b := newBench(t)
	if out, err := exec.Command("go", "build", "-o", b.path("agent"), "github.com/coder/acp-go-sdk/example/agent").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	b.config.Command = []string{"./agent"}
	b.restart()
	b.approve = func(_ context.Context, a adapters.Approval) string {
		wantText(t, a.Title+"\n"+a.Detail, []string{"Modifying critical configuration file", "path: /project/config.json"})
		return a.Choices[0].ID
	}
	reply, err := b.Answer(t.Context(), turnOf("Hello."), b)
	if err != nil || !strings.HasSuffix(reply.Text, "The changes have been applied.") {
		t.Errorf("got %q, %v", reply.Text, err)
	}
	if want := []string{"Reading project files", "Modifying critical configuration file"}; !slices.Equal(b.status, want) {
		t.Errorf("status %q, want %q", b.status, want)
	}
}

func TestStoppingAtADenialIsNoFailure(t *testing.T) {
	b := newBench(t)
	for _, choice := range []string{"no", "never", ""} {
		b.approve = func(context.Context, adapters.Approval) string { return choice }
		b.want(turnOf("ask-and-end"), "(Cut short: permission was denied.)")
		b.want(turnOf("ask-and-cancel"), "(Cut short: permission was denied.)")
	}
	b.approve = func(context.Context, adapters.Approval) string { return "yes" }
	b.want(turnOf("ask-and-end"), "")
	b.wantFailure("ask-and-cancel", "gave up the turn")
}
