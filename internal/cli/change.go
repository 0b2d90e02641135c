package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) retry() *cobra.Command {
	return a.change(api.Retry, &cobra.Command{
		Short: "Send dead or waiting runs on now",
		Long: `Send dead or waiting runs on now, from the step that each is at, with the same
idempotency key and a new retry window.`,
		Example: "  hookonce retry job_1\n  hookonce retry --state dead --since 24h",
	})
}

func (a *app) replay() *cobra.Command {
	cmd := a.change(api.Replay, &cobra.Command{
		Short: "Run a flow again from its first step",
		Long: `Run the flow named by --flow from its first step, for stored events that it
matches, whether or not it ran before. Its steps get new idempotency keys, so
their effects happen again. Unfinished runs and events with no body are passed over.`,
		Example: "  hookonce replay job_1 --flow deliver\n  hookonce replay --flow archive --since 7d --dry-run",
	})
	cmd.Flag("flow").Usage = "the name of the flow to run"
	return cmd
}

func (a *app) skip() *cobra.Command {
	return a.change(api.Skip, &cobra.Command{
		Short:   "End runs without their remaining steps",
		Long:    "End waiting, running or dead runs without their remaining steps. A running step is cancelled.",
		Example: "  hookonce skip job_1\n  hookonce skip --flow deliver --state dead",
	})
}

// A changeCall is one call of retry, replay or skip.
type changeCall struct {
	*app
	verb        api.Verb
	filter      api.Filter
	dryRun, yes bool
}

// change completes the command of a verb.
func (a *app) change(verb api.Verb, cmd *cobra.Command) *cobra.Command {
	c := &changeCall{app: a, verb: verb}
	cmd.Use = string(verb) + " [KEY...]"
	cmd.RunE = a.withOperations(c.run)
	defineFilter(cmd.Flags(), &c.filter)
	cmd.Flag("limit").Usage = "change at most n runs, the newest; 0 is all"
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "list the runs and change nothing")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask before a change that names no key")
	a.jsonFlag(cmd)
	return cmd
}

func (c *changeCall) run(cmd *cobra.Command, o api.Operations, keys []string) error {
	c.filter = withKeys(c.filter, keys)
	do, did := c.countAndConfirm, words.Did(c.verb)
	if c.dryRun {
		do, did = c.forecast, "Would "+string(c.verb)
	}
	report, err := do(cmd, o)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(cmd.OutOrStdout(), report)
	}
	t := newTable(cmd.OutOrStdout())
	for _, r := range report.Listed {
		t.row(r.Source, r.Key, r.Flow, cmp.Or(stateOf(api.Run{Step: r.Step, State: r.State}), "never run"))
	}
	t.row(words.Summary(did, report))
	return t.Flush()
}

func (c *changeCall) forecast(cmd *cobra.Command, o api.Operations) (api.Report, error) {
	request := api.ChangeRequest{Filter: c.filter, DryRun: true, List: !c.json}
	switch c.verb {
	case api.Retry:
		return o.Retry(cmd.Context(), request)
	case api.Replay:
		return o.Replay(cmd.Context(), request)
	default:
		return o.Skip(cmd.Context(), request)
	}
}

// countAndConfirm counts the change, and makes it once the user has agreed.
func (c *changeCall) countAndConfirm(cmd *cobra.Command, o api.Operations) (api.Report, error) {
	ctx := cmd.Context()
	counted, err := o.CountChange(ctx, api.CountRequest{Verb: c.verb, Filter: c.filter})
	if err != nil {
		return api.Report{}, err
	}
	question := words.Summary("This will "+string(c.verb), api.Report{Runs: counted.Total, PassedOver: counted.PassedOver})
	switch mustAsk := len(c.filter.Keys) == 0 && !c.yes && counted.Total > 0; {
	case counted.Resumed:
		cmd.PrintErrf("The same replay was begun earlier, and has %s left. This is its end, not another.\n",
			units.Count(counted.Left, "run"))
	case mustAsk && !agrees(cmd, listErrors(counted.Errors)+question):
		// If this fails, the change is forgotten in a day.
		_ = o.AbandonChange(context.WithoutCancel(ctx), api.ChangeID{ID: counted.ID})
		return api.Report{}, errors.New("\nnothing was changed; --yes goes on without asking")
	}

	report, err := c.confirm(cmd, o, counted.ID)
	if err != nil {
		return report, fmt.Errorf("the %s has not ended: %w\n"+
			"A running server carries it on, as hookonce status shows. The same command again finishes it too", c.verb, err)
	}
	report.Resumed = counted.Resumed
	return report, nil
}

// listErrors returns a line for each error that a change has selected, if they differ.
func listErrors(all []api.ErrorCount) string {
	if len(all) < 2 {
		return ""
	}
	var lines strings.Builder
	for _, e := range all {
		fmt.Fprintf(&lines, "%s: %s\n", units.Count(e.Runs, "run"), safetext.Clip(safetext.Line(e.Error), 200))
	}
	return lines.String()
}

// confirm works on a change until it ends. It shows the progress soon after the start, and then each second.
func (c *changeCall) confirm(cmd *cobra.Command, o api.Operations, id string) (api.Report, error) {
	for wait := 100 * time.Millisecond; ; wait = time.Second {
		change, err := o.ConfirmChange(cmd.Context(), api.ConfirmRequest{ID: id, Wait: wait})
		if err != nil || change.State != api.ChangeConfirmed {
			return change.Report, err
		}
		if change.Left < change.Total {
			cmd.PrintErrf("%s %s so far, with %s left\n",
				words.Did(c.verb), units.Count(change.Runs, "run"), humanize.Comma(int64(change.Left)))
		}
	}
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
