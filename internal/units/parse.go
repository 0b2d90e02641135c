// Package units reads durations, sizes, rates and times as people type them, and writes
// them briefly. Text that could mean two things is refused, with both ways to write it.
package units

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	day         = 24 * time.Hour
	maxDuration = 100 * 365 * day
)

var (
	// durationPart matches one number and its unit, such as the "1h" of "1h30m".
	durationPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)\s*([a-zA-Z]+)\s*`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day,
		"w": 7 * day, "week": 7 * day,
	}
	// minutesInContext matches an M that can only mean minutes: one after hours or before seconds.
	minutesInContext = regexp.MustCompile(`(?i)(h|hrs?|hours?)\s*[\d.]+\s*m|m\s*[\d.]+\s*s`)

	errDuration   = errors.New("write a duration with its unit, such as 30s, 5m, 2h or 7d")
	errAmbiguousM = errors.New("the unit M could mean minutes or months; " +
		"write m for minutes, and months as days, such as 30d")
)

// Duration reads "30s", "1h30m", "2d" or "5 minutes". A bare number is an error, because it
// could be meant in any unit. So is "6M", which in many tools means months.
func Duration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	switch rest {
	case "":
		return 0, errDuration
	case "0":
		return 0, nil
	}
	var total float64
	for rest != "" {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, errDuration
		}
		number, unitName := part[1], part[2]
		if unitName == "M" && !minutesInContext.MatchString(text) {
			return 0, errAmbiguousM
		}
		unit, ok := durationUnit(unitName)
		count, err := strconv.ParseFloat(number, 64)
		if !ok || err != nil {
			return 0, errDuration
		}
		total += count * float64(unit)
		rest = strings.TrimPrefix(rest, part[0])
	}
	if total > float64(maxDuration) {
		return 0, errors.New("a duration cannot be over 100 years")
	}
	return time.Duration(math.Round(total)), nil
}

// durationUnit looks up the name of a unit, which may be plural and in any case.
func durationUnit(name string) (time.Duration, bool) {
	name = strings.ToLower(name)
	if unit, ok := durationUnits[name]; ok {
		return unit, true
	}
	unit, ok := durationUnits[strings.TrimSuffix(name, "s")]
	return unit, ok
}

// groupedBytes matches "512.000", whose dot would be read as a decimal point.
var groupedBytes = regexp.MustCompile(`^\d+\.\d{3}\s*B?$`)

// Size reads "5MiB", "5 MB" or a number of bytes. MB and M are 1000², and MiB is 1024².
func Size(text string) (int64, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	n, err := humanize.ParseBytes(text)
	// The library drops commas, so it would take 1,5MB for 15 MB.
	hasSeparator := strings.Contains(text, ",") || groupedBytes.MatchString(text)
	if err != nil || hasSeparator || n == 0 || n > math.MaxInt64 {
		return 0, errors.New("write a size such as 512KiB, 5MB or 1.5GiB")
	}
	return int64(n), nil
}

// rateSeparator matches what stands between the count and the period of a rate.
var rateSeparator = regexp.MustCompile(`/|(?i) per `)

// Rate reads "20/s", "100 per min" or "5/10s", and returns the count for one second.
func Rate(text string) (float64, error) {
	errRate := errors.New("write a rate such as 20/s, 100/m or 5/10s")
	parts := rateSeparator.Split(text, 2)
	if len(parts) != 2 {
		return 0, errRate
	}
	count, err := strconv.ParseFloat(strings.TrimSpace(parts[0]), 64)
	if err != nil || math.IsNaN(count) || count <= 0 || count > 1e9 {
		return 0, errRate
	}
	periodText := strings.TrimSpace(parts[1])
	if !durationPart.MatchString(periodText) {
		periodText = "1 " + periodText // "20/s" is "20/1s".
	}
	period, err := Duration(periodText)
	if errors.Is(err, errAmbiguousM) {
		return 0, err
	}
	if err != nil || period <= 0 {
		return 0, errRate
	}
	return count / period.Seconds(), nil
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

// Time reads a duration, which means that long before now, or a date with an optional time.
// A time without a zone is in the zone of now.
func Time(text string, now time.Time) (time.Time, error) {
	ago, err := Duration(strings.TrimSuffix(text, " ago"))
	if err == nil {
		return now.Add(-ago), nil
	}
	if errors.Is(err, errAmbiguousM) {
		return time.Time{}, err
	}
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New(
		"write how long ago, such as 24h or 7d, or a date such as 2026-11-02 or 2026-11-02T09:00:00Z")
}
