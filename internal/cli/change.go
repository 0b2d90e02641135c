package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) retry() *cobra.Command {
	return a.change(ops.Retry, "Retried", &cobra.Command{
		Short: "Send dead or waiting runs on now",
		Long: `Send dead or waiting runs on now, from the step that each is at, with the same
idempotency key and a new retry window.`,
		Example: "  hookonce retry job_1\n  hookonce retry --state dead --since 24h",
	})
}

func (a *app) replay() *cobra.Command {
	cmd := a.change(ops.Replay, "Replayed", &cobra.Command{
		Short: "Run a flow again from its first step",
		Long: `Run the flow named by --flow from its first step, for stored events that it
matches, whether or not it ran before. Its steps get new idempotency keys, so
their effects happen again. Unfinished runs and events with no body are passed over.`,
		Example: "  hookonce replay job_1 --flow deliver\n  hookonce replay --flow archive --since 7d --dry-run",
	})
	cmd.Flag("flow").Usage = "the `name` of the flow to run"
	return cmd
}

func (a *app) skip() *cobra.Command {
	return a.change(ops.Skip, "Skipped", &cobra.Command{
		Short:   "End runs without their remaining steps",
		Long:    "End waiting, running or dead runs without their remaining steps. A running step is cancelled.",
		Example: "  hookonce skip job_1\n  hookonce skip --flow deliver --state dead",
	})
}

// A changeCall is one call of retry, replay or skip.
type changeCall struct {
	*app
	ops.Change
	did string // The verb in the past tense.
	yes bool
}

// change completes the command of a verb.
func (a *app) change(verb ops.Verb, did string, cmd *cobra.Command) *cobra.Command {
	c := &changeCall{app: a, Change: ops.Change{Verb: verb}, did: did}
	cmd.Use = string(verb) + " [KEY...]"
	cmd.RunE = a.onStore(c.run)
	defineFilter(cmd.Flags(), &c.Filter, 0)
	cmd.Flag("limit").Usage = "change at most `n` runs, the newest; 0 is all"
	cmd.Flags().BoolVar(&c.DryRun, "dry-run", false, "list the runs and change nothing")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask before a change that names no key")
	a.jsonFlag(cmd)
	return cmd
}

func (c *changeCall) run(cmd *cobra.Command, o ops.Ops, keys []string) error {
	c.Filter.Keys = keys
	t := newTable(cmd.OutOrStdout())
	if c.DryRun && !c.json {
		c.did = "Would " + string(c.Verb)
		c.Each = func(r ops.Target) {
			state := stateOf(ops.Run{Step: r.Step, State: r.State})
			t.row(r.Source, r.Key, r.Flow, cmp.Or(state, "never run"))
		}
	}
	report, err := o.Count(cmd.Context(), c.Change)
	if err != nil {
		return err
	}
	if report.ID != "" {
		if report, err = c.carryOut(cmd, o, report); err != nil {
			return err
		}
	}
	if c.json {
		return printJSON(cmd.OutOrStdout(), report)
	}
	t.row(report.Summary(c.did))
	return t.Flush()
}

// carryOut makes a change that has been counted, once the user has agreed to it.
func (c *changeCall) carryOut(cmd *cobra.Command, o ops.Ops, counted ops.Report) (ops.Report, error) {
	ctx := cmd.Context()
	switch mustAsk := len(c.Filter.Keys) == 0 && !c.yes; {
	case counted.Resumed:
		cmd.PrintErrf("The same replay was begun earlier, and has %s left. This is its end, not another.\n",
			units.Count(counted.Runs, "run"))
	case mustAsk && !agrees(cmd, counted.Summary("This will "+string(c.Verb))):
		_ = o.Abandon(context.WithoutCancel(ctx), counted.ID) // If this fails, it is forgotten in a day.
		return counted, errors.New("\nnothing was changed; --yes goes on without asking")
	}

	show := progress(cmd)
	report, err := o.Confirm(ctx, counted.ID, func(r ops.Report) {
		show("%s %s so far, with %s left", c.did, units.Count(r.Runs, "run"), humanize.Comma(int64(r.Left)))
	})
	report.Resumed = counted.Resumed
	if err != nil {
		return report, fmt.Errorf("the %s has not ended: %w\n"+
			"A running server carries it on, as hookonce status shows. The same command again finishes it too", c.Verb, err)
	}
	return report, nil
}

// agrees asks whether to go on. No answer is a no.
func agrees(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question, " Go on? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		var answer string
		_, _ = fmt.Fscanln(cmd.InOrStdin(), &answer)
		answers <- strings.ToLower(answer)
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-cmd.Context().Done():
		return false
	}
}
