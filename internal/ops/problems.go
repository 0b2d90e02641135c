package ops

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

// Problems implements [api.Operations].
func (o Ops) Problems(ctx context.Context) (api.ProblemList, error) {
	problems, err := o.problems(ctx)
	return api.ProblemList{Problems: convertAll(problems, problemOf)}, err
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
