package harness

import (
	"log/slog"

	"postern/internal/app"
	"postern/internal/control"
	"postern/internal/harness/assert"
	"postern/internal/rpc"
)

// TryCall calls a method as the command line does: over the command socket, or
// on a gateway started for the moment if Postern is not running.
func TryCall[In, Out any](r *Rig, method rpc.Method[In, Out], in In) (out Out, _ error) {
	err := app.Command(r.t.Context(), r.options(slog.DiscardHandler), func(to rpc.Caller) (err error) {
		out, err = method.Call(r.t.Context(), to, in)
		return err
	})
	return out, err
}

// Call is TryCall for a call that must succeed.
func Call[In, Out any](r *Rig, method rpc.Method[In, Out], in In) Out {
	r.t.Helper()
	out, err := TryCall(r, method, in)
	if err != nil {
		r.t.Fatalf("call %s: %v", method, err)
	}
	return out
}

// Status returns the text of `postern status`.
func (r *Rig) Status() string {
	r.t.Helper()
	return Call(r, control.AskStatus, struct{}{}).String()
}

// Why returns the text of `postern why` for a message's ID or link.
func (r *Rig) Why(message string) string {
	r.t.Helper()
	id, err := control.ParseMessage(message)
	assert.NoError(r.t, err)
	return Call(r, control.AskWhy, id).String()
}

// Halt is `postern halt` for a profile or, with "", for everything.
func (r *Rig) Halt(profile string) {
	r.t.Helper()
	Call(r, control.OrderHalt, control.Target{Profile: profile})
}

// Resume is `postern resume` for a profile or, with "", for everything.
func (r *Rig) Resume(profile string) {
	r.t.Helper()
	Call(r, control.OrderResume, control.Target{Profile: profile})
}
