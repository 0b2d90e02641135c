// Package progress works out how far an expected job has got. Nothing of it is stored:
// it follows from the expectation, its events and their runs.
//
// Tables written: none.
package progress

import (
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/files"
)

// A Status says in a word how far a job has got.
type Status string

// The statuses. Package api describes them.
const (
	Waiting Status = "waiting"
	Overdue Status = "overdue"
	Working Status = "working"
	Done    Status = "done"
	Failed  Status = "failed"
	Stuck   Status = "stuck"
)

// A Progress is how far the present try of an expectation has got. Two are equal unless something has changed.
type Progress struct {
	Status Status
	Final  bool // The job has ended, and none of its runs is waiting or running.
	Try    int
	Step   string
	Key    string // Of the event that decides.
	// Error is the provider's code for a job that has failed, or the error of a run that is dead.
	Error string

	// Event is the row id of the event that decides, or 0. It is good only for noticing changes.
	Event      int64
	flow       string // The one that counts, or "" for all.
	savedFiles int
}

// A job is an event that has ended a job of the present try.
type job struct {
	event     int64
	key, kind string
}

// A run is one of the deciding job's.
type run struct {
	flow, step string
	state      store.State
	err        string // Of its last attempt, if it is dead.
}

// facts is all that the progress of one expectation follows from.
type facts struct {
	uid, sourceName string
	state           expectations.State
	try             int
	flow            string
	jobs            []job // In the order in which they ended.

	source         expectations.Source
	sourceHasFlows bool

	// These are of the job that decides.
	runs       []run
	savedFiles int
	errorCode  string
}

// decidingJob returns the first job that has ended well or, if all have failed, the latest.
func (f *facts) decidingJob() (_ job, hasFailed bool) {
	for _, j := range f.jobs {
		if !f.source.HasFailed(j.key, j.kind) {
			return j, false
		}
	}
	return f.jobs[len(f.jobs)-1], true
}

func (f *facts) progress() Progress {
	p := Progress{Status: Waiting, Try: f.try}
	if len(f.jobs) == 0 {
		if f.state == expectations.Overdue {
			p.Status = Overdue
		}
		return p
	}

	job, hasFailed := f.decidingJob()
	p.Event = job.event
	p.Key = job.key
	p.savedFiles = f.savedFiles
	p.flow = f.flow
	runs := f.runs
	// The runs of a failed job all count, since any of them may be about to begin another try.
	if f.flow != "" && !hasFailed {
		runs = slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.flow != f.flow })
	}
	unfinished := slices.IndexFunc(runs, func(r run) bool { return r.state.IsUnfinished() })
	stopped := slices.IndexFunc(runs, func(r run) bool { return r.state == store.Dead || r.state == store.Skipped })
	p.Final = unfinished < 0
	if !p.Final {
		p.Step = runs[unfinished].step
	}

	switch {
	case hasFailed:
		p.Status = Failed
		p.Error = f.errorCode
	case stopped >= 0:
		p.Status = Stuck
		p.Step = runs[stopped].step
		p.Error = runs[stopped].err
	case !p.Final:
		p.Status = Working
	case len(runs) == 0 && (f.sourceHasFlows || f.flow != ""):
		p.Status = Stuck
		p.Error = "no flow took the job"
	default:
		p.Status = Done
	}
	return p
}

// Files returns the files that the flows which count have saved. V must be the view that p was read in.
func (p Progress) Files(v store.View) (files.Listing, error) {
	if p.savedFiles == 0 {
		return files.Listing{}, nil
	}
	all, err := files.Of(v, p.Event)
	if err != nil {
		return files.Listing{}, err
	}
	return files.ListingOf(v, slices.DeleteFunc(all, func(f files.File) bool { return p.flow != "" && f.Flow != p.flow }))
}
