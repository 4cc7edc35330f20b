package app

import (
	"context"
	"time"

	"postern/internal/work"
)

// A feature is a part that works through the core, with keys, commands and
// tables of its own. Each has a file here that wires it.
type feature interface {
	// Run works until ctx ends, which is after the core has stopped. An error ends
	// the process. It is not called for a command that runs while Postern does not.
	Run(ctx context.Context) error
	// Prune deletes what has had no use since a time.
	Prune(ctx context.Context, before time.Time) error
	// Warnings returns what `postern status` should say of it.
	Warnings() []string
}

// addFeatures runs once the core and the edges exist.
func (in *instance) addFeatures() {
	in.addPort()
	in.addCouncil()
	in.addPipeline()
	in.addDelivery()
	in.addJobs()
}

// alert passes on something that operators would want to hear of. It never blocks.
func (in *instance) alert(a work.Alert) {
	if in.onAlert != nil {
		in.onAlert(a)
	}
}
