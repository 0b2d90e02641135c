package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/hookonce/hookonce/internal/units"
	"github.com/hookonce/hookonce/internal/wire"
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

func labelFlag(labels *map[string]string) pflag.Value {
	return funcFlag{kind: "name=value", set: func(text string) error { return wire.AddPair(labels, text) }}
}
