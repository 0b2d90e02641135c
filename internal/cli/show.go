package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

// maxOutputShown has room for a dozen signed links.
const maxOutputShown = 16 << 10

// unescapeHTML undoes what Go's JSON does for browsers, so that a link in an output can be copied.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">")

func (a *app) eventsShow() *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use:   "show KEY",
		Short: "Show an event with its runs and all that has happened to it, or a job that is expected",
		Args:  oneKey,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, args []string) error {
			d, err := o.Event(cmd.Context(), api.EventRequest{Source: source, Key: args[0]})
			if err == nil {
				return a.printDetail(cmd, o, d)
			}
			if !errors.Is(err, api.ErrNotFound) {
				return err
			}
			x, otherErr := findExpectation(cmd, o, source, args[0])
			if x == nil || otherErr != nil {
				return cmp.Or(otherErr, err)
			}
			return a.printExpectation(cmd.OutOrStdout(), *x)
		}),
	}
	sourceFlag(cmd, &source)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printDetail(cmd *cobra.Command, o api.Operations, d *api.EventDetail) error {
	if a.json {
		return printJSON(cmd.OutOrStdout(), d)
	}
	s, err := o.Story(cmd.Context(), api.StoryRequest{Source: d.Source, Key: d.Key})
	if err != nil {
		return err
	}
	t := newTable(cmd.OutOrStdout())
	printEvent(t, &s.EventDetail)
	if s.About != nil {
		t.row("About", fmt.Sprintf("the job %s of %s", s.About.Key, s.About.Source))
	}
	for _, r := range s.Runs {
		t.row()
		printRun(t, r)
	}
	t.row()
	for _, e := range s.Timeline {
		printEntry(t, e)
	}
	return t.Flush()
}

func printEntry(t table, e api.Entry) {
	var when string
	if !e.At.IsZero() {
		when = e.At.Local().Format(time.DateTime)
	}
	if e.AtLatest {
		when = "by " + when
	}
	text := e.Title
	if e.Note != "" {
		text += ": " + e.Note
	}
	if e.Repeats > 0 {
		text += ", after " + units.Count(e.Repeats, "attempt") + " just like it"
	}
	t.row(when, text)
	if e.Error != "" {
		t.row("", "  "+e.Error)
	}
}

func printEvent(t table, d *api.EventDetail) {
	t.row("Key", d.Key)
	t.row("Source", d.Source)
	t.row("Type", cmp.Or(d.Type, "-"))
	t.row("Origin", d.Origin)
	t.row("Received", d.ReceivedAt)
	if d.Deliveries > 1 {
		t.row("Deliveries", fmt.Sprintf("%d, the last at %s", d.Deliveries, localTime(d.LastDeliveryAt)))
	} else {
		t.row("Deliveries", d.Deliveries)
	}
	if len(d.Labels) > 0 {
		t.row("Labels", labelsOf(d.Labels))
	}
	if d.Expectation != nil {
		printExpectationRows(t, *d.Expectation)
	}
	switch {
	case d.HasBody:
		t.row("Body", strings.TrimSuffix(humanize.Bytes(uint64(d.SizeBytes))+", "+d.ContentType, ", "))
	case !d.ErasedAt.IsZero():
		t.row("Body", "erased at "+localTime(d.ErasedAt))
	default:
		t.row("Body", "not stored")
	}
	for _, c := range d.Conflicts {
		t.row("Conflict", fmt.Sprintf("%q at %s; events body --conflict TYPE writes its body",
			c.Type, localTime(c.ReceivedAt)))
	}
	for _, f := range d.Files {
		t.row("File", describeFile(f))
	}
	if len(d.Runs) == 0 {
		t.row("Runs", "none: no flow took this event")
	}
}

// describeFile ends in the link, so that it is easy to copy.
func describeFile(f api.File) string {
	about := fmt.Sprintf("%s from %s, %s", f.Type, f.Step, humanize.Bytes(uint64(f.SizeBytes)))
	if !f.RemovedAt.IsZero() {
		return about + ", removed at " + localTime(f.RemovedAt)
	}
	return about + ": " + cmp.Or(f.URL, f.Location)
}

func printRun(t table, r api.Run) {
	heading := fmt.Sprintf("Flow %s: %s", r.Flow, stateOf(r))
	if why := words.WhyWaiting(r); why != "" {
		heading += ", " + why
	}
	t.row(heading)
	if r.WaitsFor == api.ForRename {
		t.row("  " + r.Error)
	}
	if r.Group != "" {
		t.row("  group: " + r.Group)
	}
	for _, step := range r.PassedOver {
		t.row("  passed over: " + step)
	}
	for _, step := range slices.Sorted(maps.Keys(r.Outputs)) {
		if output := string(r.Outputs[step]); output != "null" {
			t.row(fmt.Sprintf("  output of %s: %s", step, safetext.Clip(unescapeHTML.Replace(output), maxOutputShown)))
		}
	}
}
