package rig

import (
	"testing"

	"postern/internal/harness"
)

// These aliases let most tests of the binary do without importing the harness.

type (
	// Agent is [harness.Agent].
	Agent = harness.Agent
	// Turn is [harness.Turn].
	Turn = harness.Turn
	// Client is [harness.Client].
	Client = harness.Client
	// Frame is [harness.Frame].
	Frame = harness.Frame
	// Mail is [harness.Mail].
	Mail = harness.Mail
	// PostOffice is [harness.PostOffice].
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
