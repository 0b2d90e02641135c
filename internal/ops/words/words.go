// Package words puts the answers of package api into sentences, for the commands and the console alike.
package words

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

// WhyWaiting says what a waiting run waits for, or returns "" if it is due.
func WhyWaiting(r api.Run) string {
	wait := time.Until(r.DueAt)
	dueIn := "due in " + units.Brief(wait)
	switch {
	case r.Behind != nil:
		return fmt.Sprintf("held behind %s, which is %s", r.Behind.Key, r.Behind.State)
	case r.WaitsFor == api.ForRename:
		return "waiting to hear whether its step is new or renamed"
	case r.State != api.Waiting || wait <= 0:
		return ""
	case r.WaitsFor == api.ForDelay:
		return "delayed, and " + dueIn
	case r.WaitsFor == api.ForContext:
		return "waiting for its job to be expected, and dead in " + units.Brief(wait)
	case r.WaitsFor == api.ForSnooze:
		return "snoozed, and " + dueIn
	default:
		return dueIn
	}
}

// Did returns a verb in the past tense, such as "Retried".
func Did(verb api.Verb) string {
	return map[api.Verb]string{api.Retry: "Retried", api.Replay: "Replayed", api.Skip: "Skipped"}[verb]
}

// Summary says what a change did, starting with the given words, such as "Would retry".
func Summary(did string, r api.Report) string {
	text := did + " " + units.Count(r.Runs, "run")
	var passed []string
	for _, reason := range slices.Sorted(maps.Keys(r.PassedOver)) {
		passed = append(passed, humanize.Comma(int64(r.PassedOver[reason]))+" "+reason)
	}
	if passed != nil {
		text += ", passing over " + strings.Join(passed, ", ")
	}
	return text + "."
}

// Worker says when a worker last asked for a pulled step's work.
func Worker(s api.Step) string {
	if s.WorkerAskedAt.IsZero() {
		return "no worker has asked yet"
	}
	asked := fmt.Sprintf("%s last asked %s ago", s.Worker, units.Brief(time.Since(s.WorkerAskedAt)))
	if s.NoWorker {
		return "no worker: " + asked
	}
	return "worker " + asked
}

// Milliseconds returns a number of milliseconds as a duration, to a precision that people can read.
func Milliseconds(ms float64) time.Duration {
	d := time.Duration(ms * float64(time.Millisecond))
	if d < time.Millisecond {
		return d.Round(time.Microsecond)
	}
	return d.Round(time.Millisecond)
}
