package units

import (
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Brief writes d in its largest whole unit or two, such as "45s", "3h12m" or "2d".
func Brief(d time.Duration) string {
	switch {
	case d < time.Minute:
		return strconv.Itoa(int(max(d, 0)/time.Second)) + "s"
	case d < time.Hour:
		return twoUnits(d, "m", "s")
	case d < day:
		return twoUnits(d, "h", "m")
	default:
		return twoUnits(d, "d", "h")
	}
}

// twoUnits writes d in the large unit. If that number has one digit, it adds the rest in the small unit.
func twoUnits(d time.Duration, large, small string) string {
	whole := int(d / durationUnits[large])
	rest := int(d % durationUnits[large] / durationUnits[small])
	text := strconv.Itoa(whole) + large
	if whole < 10 && rest > 0 {
		text += strconv.Itoa(rest) + small
	}
	return text
}

// Count returns "1 run" or "6,000 runs".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
