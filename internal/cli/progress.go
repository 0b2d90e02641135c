package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

// findExpectation returns the expectation with an id that the user has typed, or nil.
func findExpectation(cmd *cobra.Command, o api.Operations, source, id string) (*api.Expected, error) {
	x, err := o.Expectation(cmd.Context(), api.ExpectationRequest{Job: api.Job{Source: source, ID: id}})
	if errors.Is(err, api.ErrNotFound) {
		return nil, nil
	}
	return &x, err
}

// waitForProgress waits until the progress of x is final, and prints the link of each file.
func (a *app) waitForProgress(cmd *cobra.Command, o api.Operations, x api.Expected, timeout time.Duration) error {
	request := api.ExpectationRequest{Job: x.Job}
	madeAt := x.CreatedAt
	for deadline := time.Now().Add(timeout); !x.Progress.Final && time.Now().Before(deadline); {
		request.Wait = min(max(time.Until(deadline), time.Millisecond), api.MaxWait)
		var err error
		if x, err = o.Expectation(cmd.Context(), request); err != nil {
			return err
		}
		if !x.CreatedAt.Equal(madeAt) {
			return fmt.Errorf("%s has been withdrawn, and its id used again", safetext.Line(x.ID))
		}
	}

	var notDone error
	if !x.Progress.Final {
		notDone = fmt.Errorf("after %s, %s is %s", units.Brief(timeout), safetext.Line(x.ID), describeProgress(x.Progress))
	} else if x.Progress.Status != api.JobDone {
		notDone = fmt.Errorf("%s is %s", safetext.Line(x.ID), describeProgress(x.Progress))
	}
	if a.json {
		return errors.Join(printJSON(cmd.OutOrStdout(), x), notDone)
	}
	for _, f := range x.Progress.Files {
		if f.RemovedAt.IsZero() {
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), safetext.Line(cmp.Or(f.URL, f.Location))); err != nil {
				return err
			}
		}
	}
	return notDone
}

func describeProgress(p api.Progress) string {
	text := string(p.Status)
	if p.Step != "" {
		text += " at " + p.Step
	}
	if p.Try > 1 {
		text += fmt.Sprintf(" in try %d", p.Try)
	}
	if p.Error != "" {
		text += ": " + safetext.Line(p.Error)
	}
	return text
}
