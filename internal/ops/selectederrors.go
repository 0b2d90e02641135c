package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/views"
)

// No rule can tell every kind of error from every other. So before
// a change is confirmed, it shows which errors it has really selected.

const (
	maxErrorsListed = 10
	// maxRunsExamined keeps the answer quick for a change of any size.
	maxRunsExamined = 5000
)

// addErrors fills in what a change says of the errors of its runs.
func addErrors(v store.View, change *api.Change, request storedRequest) (err error) {
	if change.State == api.ChangeCounted {
		counts, err := changes.CountErrors(v, change.ID, maxRunsExamined)
		if err != nil {
			return err
		}
		change.Errors = convertAll(mostTelling(counts), func(c changes.ErrorCount) api.ErrorCount {
			return api.ErrorCount{Error: c.Error, Runs: c.Runs}
		})
	}
	if request.Example == nil {
		return nil
	}
	id, err := lookUp(v, request.Example.Source, request.Example.Key)
	if errors.Is(err, api.ErrNotFound) { // It was lost, as in a failover.
		return nil
	}
	if err == nil {
		change.ProblemError, err = views.ErrorAsOf(v, id, request.Example.Flow, change.CountedAt)
	}
	return err
}

// mostTelling chooses from counts, which has the most common first. It takes one error of each
// problem before a second of any, so that errors which differ only in an id cannot hide the others.
func mostTelling(counts []changes.ErrorCount) []changes.ErrorCount {
	rank := map[changes.ErrorCount]int{}
	seen := map[string]int{}
	for _, c := range counts {
		rank[c] = seen[c.Problem]
		seen[c.Problem]++
	}
	slices.SortStableFunc(counts, func(a, b changes.ErrorCount) int { return cmp.Compare(rank[a], rank[b]) })
	return counts[:min(len(counts), maxErrorsListed)]
}

// exampleOfProblem returns the newest run of the problem that f selects, or nil. A change
// remembers that run and not its error, which an erasure would have to find there too.
func (o Ops) exampleOfProblem(ctx context.Context, f api.Filter) (*api.ListedRun, error) {
	if f.Problem == "" {
		return nil, nil
	}
	return read(ctx, o, func(v store.View) (*api.ListedRun, error) {
		e, flow, err := views.NewestOfProblem(v, f.Problem)
		if err != nil || flow == "" {
			return nil, err
		}
		return &api.ListedRun{Source: e.Source, Key: e.Key, Flow: flow}, nil
	})
}
