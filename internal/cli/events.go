package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) events() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "List events, or show one",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usage("say what to do: list, show KEY, body KEY or expected")
		},
	}
	cmd.AddCommand(a.eventsList(), a.eventsShow(), a.eventsBody(), a.eventsExpected())
	return cmd
}

func (a *app) eventsList() *cobra.Command {
	filter := api.Filter{Limit: 50}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List events, newest first",
		Example: `  hookonce events list --state dead
  hookonce events list --label order=17 --json`,
		Args: cobra.NoArgs,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			listed, err := a.printEvents(cmd, o, filter)
			if err != nil {
				return err
			}
			switch {
			case listed == 0 && !a.json:
				cmd.PrintErrln("No events.")
			case listed > 0 && listed == filter.Limit && !cmd.Flags().Changed("limit"):
				cmd.PrintErrf("These are the newest %d; --limit 0 lists all.\n", listed)
			}
			return mentionExpected(cmd, o, filter)
		}),
	}
	defineFilter(cmd.Flags(), &filter)
	cmd.Flag("limit").DefValue = "50"
	a.jsonFlag(cmd)
	return cmd
}

// printEvents prints the events that pass the filter, and returns how many there were.
func (a *app) printEvents(cmd *cobra.Command, o api.Operations, filter api.Filter) (listed int, err error) {
	t := newTable(cmd.OutOrStdout())
	defer func() { err = cmp.Or(err, t.Flush()) }()
	for e, err := range api.AllEvents(cmd.Context(), o, filter) {
		if err != nil {
			return listed, err
		}
		listed++
		if a.json {
			err = printJSON(cmd.OutOrStdout(), e)
		} else {
			err = printEventRow(t, e, listed)
		}
		if err != nil {
			return listed, err
		}
	}
	return listed, nil
}

// printEventRow prints the nth event of a list, from 1.
func printEventRow(t table, e api.Event, n int) error {
	if n == 1 {
		t.row("RECEIVED", "SOURCE", "KEY", "TYPE", "DELIVERIES", "RUNS", "LABELS")
	}
	t.row(e.ReceivedAt, e.Source, e.Key, typeOf(e), e.Deliveries, runsOf(e), labelsOf(e.Labels))
	// A table keeps its rows in memory until it is flushed, so flush a long one as it goes.
	if n%1000 == 0 {
		return t.Flush()
	}
	return nil
}

func (a *app) eventsBody() *cobra.Command {
	var source, conflict string
	cmd := &cobra.Command{
		Use:   "body KEY",
		Short: "Write an event's body, byte for byte as it was received",
		Args:  oneKey,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, args []string) error {
			request := api.BodyRequest{Source: source, Key: args[0]}
			if cmd.Flags().Changed("conflict") {
				request.Conflict = &conflict
			}
			body, err := o.Body(cmd.Context(), request)
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(body)
			return err
		}),
	}
	sourceFlag(cmd, &source)
	cmd.Flags().StringVar(&conflict, "conflict", "", "write the body of its conflict of this `type` instead")
	return cmd
}

func sourceFlag(cmd *cobra.Command, source *string) {
	cmd.Flags().StringVar(source, "source", "", "the `name` of the key's source, if several have that key")
}

func oneKey(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usage("name one key, such as a job id; got %d", len(args))
	}
	return nil
}

func typeOf(e api.Event) string {
	text := cmp.Or(e.Type, "-")
	if len(e.Conflicts) > 0 {
		text += " (" + units.Count(len(e.Conflicts), "conflict") + ")"
	}
	return text
}

func runsOf(e api.Event) string {
	var runs []string
	for _, r := range e.Runs {
		runs = append(runs, r.Flow+": "+stateOf(r))
	}
	return cmp.Or(strings.Join(runs, ", "), "-")
}

func stateOf(r api.Run) string {
	if r.State == api.Done || r.State == "" {
		return string(r.State)
	}
	return fmt.Sprintf("%s at %s", r.State, r.Step)
}

func labelsOf(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+safetext.Clip(labels[name], 80))
	}
	return strings.Join(pairs, " ")
}
