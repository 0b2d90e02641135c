package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) wait() *cobra.Command {
	var request api.EventRequest
	timeout := 5 * time.Minute
	cmd := &cobra.Command{
		Use:   "wait KEY",
		Short: "Wait for an event and its runs, and show it",
		Long: `Wait until an event has come and none of its runs is waiting or running, and
show it. The exit status is 0 only if its runs are done. It is 1 if one is dead or
skipped, if the time is up, or if none of the source's flows took the event.

KEY may be an id that was expected with --own-id. Then only the link of each
saved file is printed, on a line of its own.`,
		Example: `  hookonce wait job_1 --flow deliver --json`,
		Args:    oneKey,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, args []string) error {
			request.Key = args[0]
			x, err := findExpectation(cmd, o, request.Source, request.Key)
			switch {
			case err != nil:
				return err
			case x == nil:
			case x.IsByID():
				request.Flow = cmp.Or(request.Flow, x.Flow)
			case request.Flow != "" && request.Flow != x.Flow:
				return usage("--flow does not go with an own id; name the flow when you expect the job")
			default: // An own id comes before the key of an event, which may be another job's.
				return a.waitForProgress(cmd, o, *x, timeout)
			}
			start := time.Now()
			d, err := waitFor(cmd.Context(), o, request, start.Add(timeout))
			if err != nil {
				return err
			}
			notDone := checkDone(cmd.Context(), o, d, request.Flow, min(time.Since(start), timeout))
			return errors.Join(a.printDetail(cmd, o, d), notDone)
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	sourceFlag(cmd, &request.Source)
	flags.StringVar(&request.Flow, "flow", "", "wait only for the run of the flow with this `name`")
	flags.Var(durationFlag(&timeout), "timeout", "how long to wait (default 5m)")
	a.jsonFlag(cmd)
	return cmd
}

// waitFor waits for an event until a deadline, with as many requests as that takes.
func waitFor(ctx context.Context, o api.Operations, r api.EventRequest, deadline time.Time) (*api.EventDetail, error) {
	for {
		asked := time.Now()
		r.Wait = min(max(deadline.Sub(asked), time.Millisecond), api.MaxWait)
		d, err := o.Event(ctx, r)
		timedOut := time.Since(asked) >= r.Wait && (err == nil || errors.Is(err, api.ErrNotFound))
		if !timedOut || !time.Now().Before(deadline) {
			return d, err
		}
	}
}

// checkDone returns an error unless the event's runs are done: all of them, or that of a flow if one is named.
func checkDone(ctx context.Context, o api.Operations, d *api.EventDetail, flow string, waited time.Duration) error {
	runs := slices.DeleteFunc(slices.Clone(d.Runs), func(run api.Run) bool { return flow != "" && run.Flow != flow })
	for _, run := range runs {
		switch {
		case run.State.IsUnfinished():
			return fmt.Errorf("after %s, flow %s is still %s at %s", units.Brief(waited), run.Flow, run.State, run.Step)
		case run.State != api.Done:
			return fmt.Errorf("flow %s is %s at %s", run.Flow, run.State, run.Step)
		}
	}
	switch {
	case len(runs) > 0:
		return nil
	case flow != "":
		return fmt.Errorf("flow %s did not take this event, whose type is %q", flow, d.Type)
	}
	// With no run, the event is done only if its source has no flows. A failed job
	// that starts no flow must not pass for one whose files are saved.
	cluster, err := o.Cluster(ctx)
	if slices.ContainsFunc(cluster.Flows, func(f api.Flow) bool { return slices.Contains(f.Sources, d.Source) }) {
		return fmt.Errorf("no flow took this event, whose type is %q", d.Type)
	}
	return err
}
