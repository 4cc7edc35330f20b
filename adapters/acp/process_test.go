package acp

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"postern/internal/proc"
)

// A slowCaller is the context of a caller that is not scheduled again until the agent has gone.
// The SDK asks it for a value between sending a request and waiting for the response.
type slowCaller struct {
	context.Context
	p *process
}

func (c slowCaller) Value(any) any {
	<-c.p.drained
	select {
	case <-c.p.conn.Done():
	case <-time.After(10 * time.Millisecond):
	}
	return nil
}

func TestAnAgentThatAnswersAndExitsAtOnceIsHeard(t *testing.T) {
	const script = `read -r request; echo '{"jsonrpc":"2.0","id":1,"result":"pong"}'`
	for range 20 { // With both ready, the SDK picks the response or the disconnect at random.
		p, err := startProcess(proc.Command{Args: []string{"sh", "-c", script}, Dir: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		got, err := call[string](slowCaller{context.Background(), p}, p, "ping", nil)
		<-p.conn.Done()
		if stopped := p.child.Stop(); got != "pong" || err != nil || stopped != nil {
			t.Fatalf("got %q, %v; stopping gave %v", got, err, stopped)
		}
	}
}

func TestAResponseToNoRequestDoesNotHideAnExit(t *testing.T) {
	const script = `echo '{"jsonrpc":"2.0","id":9,"result":"stray"}'; read -r request; exit 3`
	p, err := startProcess(proc.Command{Args: []string{"sh", "-c", script}, Dir: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := call[string](t.Context(), p, "ping", nil); err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("got %v, want the exit status", err)
	}
}
