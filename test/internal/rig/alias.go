package rig

import (
	"testing"

	"postern/internal/harness"
)

// The harness's types, so that a test of the binary needs one import.
type (
	Agent      = harness.Agent
	Turn       = harness.Turn
	Client     = harness.Client
	Frame      = harness.Frame
	Mail       = harness.Mail
	PostOffice = harness.PostOffice
)

// The harness's constants.
const (
	Patience     = harness.Patience
	Handled      = harness.Handled
	MailAddress  = harness.MailAddress
	MailPassword = harness.MailPassword
	HomeAddress  = harness.HomeAddress
)

// The harness's functions.
var (
	Say       = harness.Say
	Hang      = harness.Hang
	NewClient = harness.NewClient
)

// Await is [harness.Await].
func Await[T any](t testing.TB, what string, c <-chan T) T {
	t.Helper()
	return harness.Await(t, what, c)
}
