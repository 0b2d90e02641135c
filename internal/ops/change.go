package ops

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookonce/hookonce/internal/units"

	"github.com/hookonce/hookonce/internal/store"
)

// A Verb is a change that an operator can make to runs.
type Verb = store.Verb

// The verbs.
const (
	Retry  = store.Retry
	Replay = store.Replay
	Skip   = store.Skip
)

// A Change is a verb and the runs to apply it to.
type Change struct {
	Verb   Verb
	Filter Filter
	// DryRun only counts, and stores nothing.
	DryRun bool
	// Each, if set, hears of every run that is counted.
	Each func(Target)
	// Progress, if set, hears how far the change has got.
	Progress func(Report)
}

// A Target is a run as it stood when it was counted. A replay's may have no state.
type Target struct {
	Source string      `json:"source"`
	Key    string      `json:"key"`
	Flow   string      `json:"flow"`
	Step   string      `json:"step"`
	State  store.State `json:"state"`

	counted store.CountedRun
}

// A Report says what a change did, or would do.
type Report struct {
	Verb   Verb `json:"verb"`
	DryRun bool `json:"dry_run"`
	Runs   int  `json:"runs"`
	// PassedOver counts what was selected and left alone, by reason.
	PassedOver map[string]int `json:"passed_over"`
	// Left is how many runs a change that is under way has yet to look at.
	Left int `json:"left,omitempty"`
	// Resumed means that this is the report of the same replay, asked for earlier and interrupted.
	Resumed bool `json:"resumed,omitempty"`
	// ID names a change that has been counted, for [Ops.Confirm].
	ID string `json:"-"`
}

func reportOf(c store.Change) Report {
	return Report{ID: c.ID, Verb: c.Verb, Runs: c.Changed, PassedOver: c.PassedOver, Left: c.Left}
}

// Apply counts a change and makes it. Once it is counted it no longer needs its
// caller: if ctx ends, any running node carries it on. After an error, the report
// says what was done so far.
func (o Ops) Apply(ctx context.Context, c Change) (Report, error) {
	counted, err := o.Count(ctx, c)
	if err != nil || c.DryRun || counted.ID == "" {
		return counted, err
	}
	report, err := o.Confirm(ctx, counted.ID, c.Progress)
	report.Resumed = counted.Resumed
	return report, err
}

// Begin confirms a change that has been counted, and works on it until it ends or
// patience has run out. The running nodes do the rest.
func (o Ops) Begin(ctx context.Context, id string, patience time.Duration) error {
	if err := checkChangeID(id); err != nil {
		return err
	}
	if err := o.store.ConfirmChange(ctx, id); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, _ = o.store.CarryOut(ctx, id, nil) // Whatever stops this, the change stands, and shows how far it has got.
	return nil
}

func checkChangeID(id string) error {
	if !store.IsChangeID(id) {
		return invalid("%.32q is not the id of a change", id)
	}
	return nil
}

// Confirm makes a change that has been counted, and waits for its end. However often
// it is called, only the counted runs are changed, once. Progress may be nil.
func (o Ops) Confirm(ctx context.Context, id string, progress func(Report)) (Report, error) {
	if err := checkChangeID(id); err != nil {
		return Report{}, err
	}
	if err := o.store.ConfirmChange(ctx, id); err != nil {
		return Report{}, err
	}
	change, err := o.store.CarryOut(ctx, id, func(c store.Change) {
		if progress != nil {
			progress(reportOf(c))
		}
	})
	if errors.Is(err, store.ErrNoChange) {
		return Report{}, notFound("%v", err)
	}
	if err == nil {
		err = o.store.MarkChangeReported(ctx, id)
	}
	return reportOf(change), err
}

// Abandon forgets a change that was counted and will not be confirmed.
func (o Ops) Abandon(ctx context.Context, id string) error { return o.store.DropChange(ctx, id) }

// A Counted is a change as it stands in the store.
type Counted struct {
	Report
	State     store.ChangeState
	CountedAt time.Time
	Filter    Filter
	// Total is how many runs were counted, and Listed holds a few that are left.
	Total  int
	Listed []store.ListedRun
}

// maxListed is how many of its runs a [Counted] lists.
const maxListed = 10

// Counted returns a change by its id. One that has finished then counts as reported.
func (o Ops) Counted(ctx context.Context, id string) (Counted, error) {
	if err := checkChangeID(id); err != nil {
		return Counted{}, err
	}
	counted, err := Read(ctx, o, func(v store.View) (Counted, error) {
		c, err := v.Change(id)
		if err != nil {
			return Counted{}, err
		}
		var asked request
		if err := json.Unmarshal([]byte(c.Request), &asked); err != nil {
			return Counted{}, err
		}
		counted := Counted{Report: reportOf(c), State: c.State, CountedAt: c.CountedAt, Filter: asked.Filter, Total: c.Runs}
		counted.Listed, err = v.ListedRuns(id, maxListed)
		return counted, err
	})
	switch {
	case errors.Is(err, store.ErrNoChange):
		return counted, notFound("%v", err)
	case err == nil && counted.State == store.ChangeFinished:
		counted.State = store.ChangeReported
		return counted, o.store.MarkChangeReported(ctx, id)
	default:
		return counted, err
	}
}

// Summary says in a sentence what r did, given the words for its verb, such as "Would retry".
func (r Report) Summary(did string) string {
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

// UnseenChanges returns the changes that have ended with nobody looking.
func (o Ops) UnseenChanges(ctx context.Context) ([]Report, error) {
	return Read(ctx, o, func(v store.View) ([]Report, error) { return changesIn(v, store.ChangeFinished) })
}

func changesUnderWay(v store.View) ([]Report, error) { return changesIn(v, store.ChangeConfirmed) }

func changesIn(v store.View, state store.ChangeState) ([]Report, error) {
	changes, err := v.UnreportedChanges()
	reports := []Report{}
	for _, c := range changes {
		if c.State == state {
			reports = append(reports, reportOf(c))
		}
	}
	return reports, err
}
