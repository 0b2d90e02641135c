package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/reconcile"
)

// A reconcileCall is what the command line asks of the reconciler.
type reconcileCall struct {
	reconcile.Request
	source  string
	since   time.Time
	refresh bool
	json    bool
	client  *reconcile.Client // It has the provider's words, for messages.
}

func (a *app) reconcile() *cobra.Command {
	var c reconcileCall
	cmd := &cobra.Command{
		Use:   "reconcile [KEY]",
		Short: "Ask a provider for the webhooks that the store lacks",
		Long: `Ask a source's provider for what the store lacks, and accept each as its webhook
would have been: Sume's jobs, Stripe's events, GitHub's deliveries or Replicate's
predictions. They start the flows that a server has published.

With KEY it asks for that one. With --since it takes those that have ended since
then. With neither it reads as far back as a server's next pass would. The API
key comes from the source's reconcile settings or, for Sume, SUME_API_KEY.`,
		Example: `  hookonce reconcile --since 7d --dry-run
  hookonce reconcile --source payments evt_1
  hookonce reconcile job_1 --refresh`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.check(cmd, args); err != nil {
				return err
			}
			source, client, err := config.Reconciler(a.flags, c.source)
			if err != nil {
				return err
			}
			c.json = a.json
			c.client = client
			run := a.onStore(func(cmd *cobra.Command, o ops.Ops, keys []string) error {
				return c.run(cmd, o.Reconciler(source, client, slog.Default()), keys)
			})
			return run(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&a.flags.URL, "url", "", "the server's public `URL`, to pass over predictions of other deployments")
	withVariables(flags)
	flags.Var(timeFlag(&c.since), "since", "take what has ended since then: 24h, 7d or a date")
	flags.BoolVar(&c.DryRun, "dry-run", false, "list what is missing and change nothing")
	flags.BoolVar(&c.NoFlows, "no-flows", false, "claim the keys and start no flow")
	flags.BoolVar(&c.refresh, "refresh", false, "give a known KEY its present type and body, ready for replay")
	flags.StringVar(&c.source, "source", "", "the `name` of the source, if there are several")
	a.jsonFlag(cmd)
	return cmd
}

func (c reconcileCall) check(cmd *cobra.Command, keys []string) error {
	switch hasSince := cmd.Flags().Changed("since"); {
	case len(keys) == 0 && c.refresh:
		return usage("--refresh needs the KEY of an event")
	case len(keys) > 0 && keys[0] == "":
		return usage("the KEY is empty")
	case len(keys) > 0 && hasSince:
		return usage("give a KEY or --since, not both")
	case c.since.After(time.Now()):
		return usage("--since is in the future")
	}
	return nil
}

func (c reconcileCall) run(cmd *cobra.Command, r *reconcile.Reconciler, keys []string) error {
	t := newTable(cmd.OutOrStdout())
	var printErr error
	c.Each = func(f reconcile.Found) {
		switch {
		case c.json:
			printErr = cmp.Or(printErr, printJSON(cmd.OutOrStdout(), f))
		case len(keys) > 0:
			t.row(c.describe(f))
		case f.Outcome != reconcile.Duplicate:
			t.row(f.Key, f.Type, f.EndedAt, f.IdempotencyKey, strings.Join(f.Flows, ","))
		}
	}
	if len(keys) > 0 {
		err := r.Job(cmd.Context(), keys[0], c.refresh, c.Request)
		return errors.Join(err, printErr, t.Flush())
	}

	report := progress(cmd)
	c.Progress = func(n reconcile.Tally) {
		report("%s read, %s new so far", c.client.Count(n.Seen), humanize.Comma(int64(n.Taken)))
	}
	tally, err := r.Since(cmd.Context(), c.since, c.Request)
	if errors.Is(err, reconcile.ErrNoMark) {
		return usage("%v, so say how far back to go, as in --since 24h", err)
	}
	err = errors.Join(err, printErr, t.Flush())
	switch {
	case err != nil && tally.Seen == 0:
		// Nothing was read, so there is nothing to sum up.
	case c.json:
		cmd.PrintErrln(c.summary(tally))
	default:
		fmt.Fprintln(cmd.OutOrStdout(), c.summary(tally))
	}
	if tally.Lost != "" {
		cmd.PrintErrln(tally.Lost + ".")
	}
	return err
}

func (c reconcileCall) summary(n reconcile.Tally) string {
	did := "Accepted"
	if c.DryRun {
		did = "Would accept"
	}
	var passed []string
	add := func(count int, reason string) {
		if count > 0 {
			passed = append(passed, humanize.Comma(int64(count))+" "+reason)
		}
	}
	add(n.Known, "known")
	add(n.Unfinished, "unfinished")
	add(n.Earlier, "that ended earlier")
	add(n.NoWebhook, "without a webhook (jobs: all takes those)")
	add(n.Foreign, "of another deployment")
	add(n.Unwanted, "of a type that no flow wants")
	add(n.Unreadable, "unreadable")
	text := did + " " + c.client.Count(n.Taken)
	if passed != nil {
		text += ", passing over " + strings.Join(passed, ", ")
	}
	return text + "."
}

func (c reconcileCall) describe(f reconcile.Found) string {
	starting := cmp.Or(strings.Join(f.Flows, ", "), "no flow")
	switch {
	case f.Outcome == reconcile.Missing:
		return fmt.Sprintf("Would accept %s as %s, starting %s.", f.Key, f.Type, starting)
	case f.Outcome == reconcile.Accepted:
		return fmt.Sprintf("Accepted %s as %s, starting %s.", f.Key, f.Type, starting)
	case f.Outcome == reconcile.Duplicate:
		return fmt.Sprintf("%s is known already. %s has it as %s; --refresh stores its present body.",
			f.Key, c.client.ProviderName(), f.Type)
	case f.Outcome == reconcile.Unchanged:
		return fmt.Sprintf("%s has %s's present type and body already.", f.Key, c.client.ProviderName())
	case f.DryRun:
		return fmt.Sprintf("Would refresh %s as %s.", f.Key, f.Type)
	default:
		return fmt.Sprintf("Refreshed %s as %s; hookonce replay runs a flow for it.", f.Key, f.Type)
	}
}
