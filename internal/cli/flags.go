package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/units"
)

// A funcFlag is a flag with a parser of its own.
type funcFlag struct {
	kind string
	set  func(string) error
}

func (f funcFlag) Set(text string) error { return f.set(text) }
func (f funcFlag) Type() string          { return f.kind }
func (f funcFlag) String() string        { return "" }

func durationFlag(d *time.Duration) pflag.Value {
	return funcFlag{kind: "duration", set: func(text string) (err error) {
		*d, err = units.Duration(text)
		return err
	}}
}

func timeFlag(t *time.Time) pflag.Value {
	return funcFlag{kind: "time", set: func(text string) (err error) {
		*t, err = units.Time(text, time.Now())
		return err
	}}
}

func labelFlag(f *ops.Filter) pflag.Value { return funcFlag{kind: "name=value", set: f.AddLabel} }

// defineFilter defines the flags that select events.
func defineFilter(flags *pflag.FlagSet, f *ops.Filter, limit int) {
	flags.SortFlags = false
	flags.StringVar(&f.Source, "source", "", "only events of the source with this `name`")
	flags.StringVar(&f.Flow, "flow", "", "only runs of the flow with this `name`")
	flags.StringVar((*string)(&f.State), "state", "",
		"only runs in this `state`: waiting, running, done, dead or skipped")
	flags.StringVar(&f.Step, "step", "", "only runs that stand at the step with this `name`")
	flags.StringVar(&f.Error, "error", "", "only runs whose last error holds this `text`")
	flags.StringVar(&f.Problem, "problem", "", "only runs of the problem with this `id`, from hookonce problems")
	flags.StringVar(&f.Type, "type", "", "only events of this `type`")
	flags.Var(labelFlag(f), "label", "only events with this label; may be repeated")
	flags.Var(timeFlag(&f.Since), "since", "only events received since then: 24h, 7d or a date")
	flags.Var(timeFlag(&f.Until), "until", "only events received before then")
	flags.IntVar(&f.Limit, "limit", limit, "at most `n` events, the newest; 0 is all")
}
