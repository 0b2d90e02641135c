package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

// Problems implements [api.Operations].
func (o Ops) Problems(ctx context.Context) (api.ProblemList, error) {
	problems, err := o.problems(ctx)
	if err != nil {
		return api.ProblemList{}, err
	}
	return read(ctx, o, func(v store.View) (api.ProblemList, error) { return listProblems(v, problems) })
}

// listProblems adds what the state of each problem's step says about it.
func listProblems(v store.View, problems []views.Problem) (api.ProblemList, error) {
	pauses, err := runs.ReadPauses(v)
	if err != nil {
		return api.ProblemList{}, err
	}
	backlogs, err := backlogsOfStepsThatAreDown(v)
	list := convertAll(problems, problemOf)
	for i, p := range problems {
		list[i].Paused = pauses.Hold(p.Queue)
		isNewer := func(other views.Problem) bool { return other.Queue == p.Queue && other.RetriedAt.After(p.RetriedAt) }
		if p.Dead < p.Runs && !slices.ContainsFunc(problems, isNewer) {
			list[i].HoldsUp = backlogs[p.Queue]
			delete(backlogs, p.Queue) // Another problem may be just as new.
		}
	}
	slices.SortStableFunc(list, func(a, b api.Problem) int {
		return cmp.Compare(max(b.Runs, b.HoldsUp), max(a.Runs, a.HoldsUp))
	})
	return api.ProblemList{Problems: list}, err
}

func backlogsOfStepsThatAreDown(v store.View) (map[store.Queue]int64, error) {
	published, err := nodes.ReadPublished(v)
	var down []store.Queue
	for _, node := range published.Running() {
		down = append(down, node.Down...)
	}
	if err != nil || len(down) == 0 {
		return nil, err
	}
	counts, err := views.StepCounts(v)
	backlogs := map[store.Queue]int64{}
	for _, q := range down {
		if count := counts[q]; count != nil {
			backlogs[q] = count.Backlog()
		}
	}
	return backlogs, err
}

// problems also classifies the runs that died before the store kept problems, if there are any.
func (o Ops) problems(ctx context.Context) ([]views.Problem, error) {
	var unclassified int64
	list := func(v store.View) ([]views.Problem, error) {
		problems, err := views.Problems(v, api.MaxProblems)
		if err != nil {
			return nil, err
		}
		unclassified, err = views.CountIn(v, store.Dead)
		for _, p := range problems {
			unclassified -= p.Dead
		}
		return problems, err
	}
	problems, err := read(ctx, o, list)
	if err != nil || unclassified <= 0 {
		return problems, err
	}
	// Classifying may fail, or take too long in a store that has just been upgraded. The caller
	// then gets the problems that are known so far, and the next call continues the work.
	classifying := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		classifying, cancel = context.WithTimeout(ctx, time.Until(deadline)/8)
		defer cancel()
	}
	if found, _ := runs.ClassifyDead(classifying, o.store); found == 0 {
		return problems, nil
	}
	return read(ctx, o, list)
}
