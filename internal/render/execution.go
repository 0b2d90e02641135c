package render

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// The limits of one execution of a template.
const (
	// spareOutput is how many bytes a template may write beyond twice the size of its input.
	spareOutput = 8 << 20
	// maxRounds counts the rounds of all loops, and the calls of other templates. Unlike
	// maxTime it does not depend on the machine, so it is the limit that is usually met.
	maxRounds = 2_000_000
	maxDepth  = 1000
	maxTime   = 10 * time.Second
)

var (
	errRounds = fmt.Errorf("its loops are over the limit of %s rounds", humanize.Comma(maxRounds))
	errDepth  = fmt.Errorf("its templates call each other over the limit of %d deep", maxDepth)
	errTime   = fmt.Errorf("it is over its time limit of %v", maxTime)
)

// An execution is the state of a template while it is filled in.
type execution struct {
	ctx       context.Context // Ends with the attempt, or after maxTime.
	data      Data
	output    strings.Builder
	maxOutput int
	rounds    int
	depth     int
	// lastTested is the argument that decided the latest and or or.
	lastTested any
	// printing is the value that the next write stands for, if it is not the template's own text.
	printing *printedValue
	// stopped is why the execution must end. A loop cannot return an error, so it is kept here.
	stopped error
}

// A printedValue is a value on its way to the output, before it is escaped.
type printedValue struct {
	value
	site *site
}

// check returns an error once the execution must end.
func (e *execution) check() error {
	if e.stopped == nil && e.ctx.Err() != nil {
		e.stopped = context.Cause(e.ctx)
	}
	return e.stopped
}

// checkSize stops the execution if a text of that many bytes is too large. It applies to
// the result of each function too, since a variable can grow without being printed.
func (e *execution) checkSize(size int) error {
	if e.stopped == nil && size > e.maxOutput {
		e.stopped = fmt.Errorf("its output is over the limit of %s", humanize.IBytes(uint64(e.maxOutput)))
	}
	return e.stopped
}

// startRound counts one round of a loop, and reports whether it may go ahead.
func (e *execution) startRound() bool {
	e.rounds++
	if e.stopped == nil && e.rounds > maxRounds {
		e.stopped = errRounds
	}
	return e.check() == nil
}

// Write implements [io.Writer].
func (e *execution) Write(p []byte) (int, error) {
	if err := e.checkSize(e.output.Len() + len(p)); err != nil {
		return 0, err
	}
	e.output.Grow(len(p)) // Grow doubles the buffer, which leaves less garbage than Write alone.
	return e.output.Write(p)
}

// enter and leave surround the call of another template.
func (e *execution) enter(args []value) (any, error) {
	e.depth++
	if e.depth > maxDepth {
		return nil, errDepth
	}
	e.startRound()
	return args[0].raw, e.stopped
}

func (e *execution) leave([]value) (any, error) {
	e.depth--
	return nil, nil
}

// pairs is the operation behind a range with two variables.
func (e *execution) pairs(args []value) (any, error) {
	all, err := itemsOf(args[0])
	return iter.Seq2[any, any](func(yield func(key, item any) bool) {
		for key, item := range all {
			if !e.startRound() || !yield(key, item) {
				return
			}
		}
	}), err
}

// items is the operation behind any other range.
func (e *execution) items(args []value) (any, error) {
	all, err := itemsOf(args[0])
	return iter.Seq[any](func(yield func(item any) bool) {
		for _, item := range all {
			if !e.startRound() || !yield(item) {
				return
			}
		}
	}), err
}

// itemsOf returns what a range over v goes through. A text is a list of one, since a
// field of a form is a text when it comes once and a list when it is repeated.
func itemsOf(v value) (iter.Seq2[any, any], error) {
	var count int
	var at func(i int) (key, item any)
	switch v.kind {
	case nullKind:
	case listKind:
		l := v.raw.(*list)
		count = len(l.items())
		at = func(i int) (any, any) { return i, l.child(l.items()[i]) }
	case objectKind:
		o := v.raw.(*object)
		count = len(o.members())
		at = func(i int) (any, any) { return o.members()[i].name, o.child(o.members()[i].span) }
	case textKind:
		count = 1
		at = func(i int) (any, any) { return i, v.raw }
	case numberKind:
		var err error
		if count, err = v.position(); err != nil {
			return nil, err
		}
		at = func(i int) (any, any) { return i, i }
	default:
		return nil, errors.New("cannot range over " + v.String())
	}
	return func(yield func(key, item any) bool) {
		for i := range count {
			if !yield(at(i)) {
				return
			}
		}
	}, nil
}
