package cli

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/wire"
)

// filterFlags lists the flags that select events. Each has the name of the query parameter that it stands for.
var filterFlags = []struct{ name, kind, usage string }{
	{"source", "name", "only events of the source with this name"},
	{"flow", "name", "only runs of the flow with this name"},
	{"state", "state", "only runs in this state: waiting, running, done, dead or skipped"},
	{"step", "name", "only runs that stand at the step with this name"},
	{"error", "text", "only runs whose last error holds this text"},
	{"problem", "id", "only runs of the problem with this id, from hookonce problems"},
	{"type", "type", "only events of this type"},
	{"label", "name=value", "only events with this label; may be repeated"},
	{"match", "path=value", "only events whose body has this value, which reads their bodies; may be repeated"},
	{"since", "time", "only events received since then: 24h, 7d or a date"},
	{"until", "time", "only events received before then"},
	{"limit", "n", "at most n events, the newest; 0 is all"},
}

// defineFilter defines the flags that select events: all of them, or only those that are named.
func defineFilter(flags *pflag.FlagSet, f *api.Filter, only ...string) {
	flags.SortFlags = false
	for _, flag := range filterFlags {
		if only != nil && !slices.Contains(only, flag.name) {
			continue
		}
		set := func(text string) error {
			// The last value would otherwise win, and the others be ignored in silence.
			if flags.Changed(flag.name) && !wire.Repeats(*f, flag.name) {
				return errors.New("it takes one value")
			}
			return wire.Set(f, flag.name, text)
		}
		flags.Var(funcFlag{kind: flag.kind, set: set}, flag.name, flag.usage)
	}
}

// withKeys returns f for the keys among a command's arguments, if there are any.
func withKeys(f api.Filter, keys []string) api.Filter {
	if len(keys) > 0 {
		f.Keys = keys
	}
	return f
}
