package console

import (
	"github.com/hookonce/hookonce/api"
)

const (
	// chartHeight is the height of the picture, in SVG units. Each bar is one unit wide.
	chartHeight = 100.0
	// minSegmentHeight keeps one failure among thousands of events visible.
	minSegmentHeight = 0.8
)

// A chart shows activity over time as stacked bars.
type chart struct {
	Bars      []bar
	Total     api.Bucket
	Top, Half int64 // The values at the grid's lines.
	Empty     bool
}

type bar struct {
	api.Bucket
	Segments []segment
}

type segment struct {
	Kind      string // Its CSS class.
	Y, Height float64
}

func newChart(buckets []api.Bucket) chart {
	var c chart
	var tallest int64
	for _, b := range buckets {
		tallest = max(tallest, b.Events+b.Duplicates+b.Rejections+b.Failures)
		c.Total.Events += b.Events
		c.Total.Duplicates += b.Duplicates
		c.Total.Rejections += b.Rejections
		c.Total.Failures += b.Failures
	}
	c.Top = roundUp(tallest)
	c.Half = c.Top / 2
	c.Empty = tallest == 0
	for _, b := range buckets {
		c.Bars = append(c.Bars, newBar(b, c.Top))
	}
	return c
}

// newBar stacks a bucket's counts from the bottom up, on a scale that ends at top.
func newBar(b api.Bucket, top int64) bar {
	stacked := bar{Bucket: b}
	y := chartHeight
	stack := func(kind string, count int64) {
		if count == 0 {
			return
		}
		height := max(chartHeight*float64(count)/float64(top), minSegmentHeight)
		y -= height
		stacked.Segments = append(stacked.Segments, segment{Kind: kind, Y: y, Height: height})
	}
	stack("events", b.Events)
	stack("duplicates", b.Duplicates)
	stack("rejections", b.Rejections)
	stack("failures", b.Failures)
	return stacked
}

// roundUp returns a round, even number that is at least n.
func roundUp(n int64) int64 {
	for unit := int64(1); ; unit *= 10 {
		for _, digit := range []int64{2, 4, 6, 8, 10} {
			if digit*unit >= n {
				return digit * unit
			}
		}
	}
}
