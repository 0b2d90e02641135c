package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// spread returns the least, the median and the most of one figure of t's samples.
func (t *trial) spread(figure func(sample) float64) (least, median, most float64) {
	var values []float64
	for _, s := range t.samples {
		values = append(values, figure(s))
	}
	slices.Sort(values)
	n := len(values)
	return values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]
}

func (t *trial) millis(figure func(sample) time.Duration) string {
	_, median, _ := t.spread(func(s sample) float64 { return figure(s).Seconds() * 1000 })
	if median == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", median)
}

func rateOf(s sample) float64 { return s.rate }

func whole(n float64) string { return humanize.Comma(int64(math.Round(n))) }

// report writes the results as Markdown. Figures are medians, except for the
// spread and the peak of memory.
func report(w io.Writer, trials []*trial) {
	fmt.Fprintln(w, "| Row | Program | A second | Spread | Ratio | p50 ms | p99 ms | Peak MB |")
	fmt.Fprintln(w, "|---|---|--:|--:|--:|--:|--:|--:|")
	for _, t := range trials {
		fmt.Fprintf(w, "| %s |\n", strings.Join(t.cells(), " | "))
	}
	for _, t := range trials {
		t.writeViews(w)
	}
	for _, t := range trials {
		t.writeNotes(w)
	}
}

func (t *trial) cells() []string {
	var rate, spread, ratio, peak string
	if least, median, most := t.spread(rateOf); median > 0 {
		rate = whole(median)
		spread = whole(least) + "–" + whole(most)
		if t.reference != nil {
			_, base, _ := t.reference.spread(rateOf)
			ratio = fmt.Sprintf("%.2f×", median/base)
		}
	}
	if _, _, most := t.spread(func(s sample) float64 { return s.peakMB }); most > 0 {
		peak = whole(most)
	}
	p50 := t.millis(func(s sample) time.Duration { return s.p50 })
	p99 := t.millis(func(s sample) time.Duration { return s.p99 })
	return []string{"`" + t.row + "`", t.program, rate, spread, ratio, p50, p99, peak}
}

func (t *trial) writeViews(w io.Writer) {
	if t.samples[0].views == nil {
		return
	}
	fmt.Fprintf(w, "\n| View of `%s` | Slowest ms |\n|---|--:|\n", t.row)
	for _, view := range slices.Sorted(maps.Keys(t.samples[0].views)) {
		fmt.Fprintf(w, "| `%s` | %s |\n", view, t.millis(func(s sample) time.Duration { return s.views[view] }))
	}
}

func (t *trial) writeNotes(w io.Writer) {
	for _, s := range t.samples {
		if s.note != "" || s.refused > 0 {
			note := fmt.Sprintf("`%s`, %s: %d refused; %s", t.row, t.program, s.refused, s.note)
			fmt.Fprintf(w, "\n%s.\n", strings.TrimSuffix(note, "; "))
		}
	}
}
