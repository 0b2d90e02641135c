package console

import "github.com/hookonce/hookonce/internal/store"

// Local is what the pages show of this node's configuration, which is not in the store.
type Local struct {
	// Settings holds each step's settings, a line each, without secrets.
	Settings map[store.Queue][]string
	// Askable names the sources whose providers can be asked for a job, in order.
	Askable []string
}
