package units

import (
	"strings"
	"testing"
	"time"
)

func check[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil {
			t.Errorf("%q gave %v; want an error", text, got)
		}
	}
}

func TestDuration(t *testing.T) {
	check(t, Duration, map[string]time.Duration{
		"30s": 30 * time.Second, "2d": 2 * day, "1h30m": 90 * time.Minute, "1h 30m": 90 * time.Minute, " 5 Minutes ": 5 * time.Minute,
		"1.5h": 90 * time.Minute, "250ms": 250 * time.Millisecond, "2 weeks": 14 * day, "10 secs": 10 * time.Second, "0": 0,
	}, "", "30", "-5s", "1,5h", "1 month", "5x", "h", "999999999d", "1h30")
}

func TestSize(t *testing.T) {
	check(t, Size, map[string]int64{"5MB": 5e6, "5MiB": 5 << 20, "5 mb": 5e6, "1.5GiB": 3 << 29, "1024": 1024},
		"", "big", "-1", "0", "1,5MB", "99EiB")
}

func TestRate(t *testing.T) {
	check(t, Rate, map[string]float64{"20/s": 20, "20 / sec": 20, "120/min": 2, "5/10s": 0.5, "3600 per hour": 1},
		"", "20", "0/s", "-1/s", "NaN/s", "5/0s", "5/", "fast")
}

func TestTime(t *testing.T) {
	zone := time.FixedZone("", 3600)
	now := time.Date(2026, 11, 2, 12, 0, 0, 0, zone)
	parse := func(text string) (string, error) {
		at, err := Time(text, now)
		return at.UTC().Format(time.DateTime), err
	}
	check(t, parse, map[string]string{
		"24h": "2026-11-01 11:00:00", "2 days ago": "2026-10-31 11:00:00", "2026-11-01": "2026-10-31 23:00:00",
		"2026-11-01 09:30": "2026-11-01 08:30:00", "2026-11-01T09:30:00.5Z": "2026-11-01 09:30:00",
	}, "", "01/02/2026", "2026-13-01", "24")
}

func TestBrief(t *testing.T) {
	for d, want := range map[time.Duration]string{-1: "0s", 45 * time.Second: "45s", 192 * time.Minute: "3h12m", 2 * day: "2d", 725 * time.Second: "12m"} {
		if got := Brief(d); got != want {
			t.Errorf("%v gave %q; want %q", d, got, want)
		}
	}
}

func TestAmbiguousUnitIsRefusedWithItsMeanings(t *testing.T) {
	wantError := func(text string, err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
	for _, text := range []string{"6M", "6 M", "1.5M", "1M15d", "1d6M", "1M2h"} {
		_, err := Duration(text)
		wantError(text, err, "minutes or months")
		_, err = Time(text+" ago", time.Now())
		wantError(text, err, "minutes or months")
	}
	for _, text := range []string{"100/M", "100/2M", "100 per M"} {
		_, err := Rate(text)
		wantError(text, err, "minutes or months")
	}
	for text, want := range map[string]string{"512.000": "write a size"} {
		_, err := Size(text)
		wantError(text, err, want)
	}
}

func TestCapitalsWithOneMeaningAreRead(t *testing.T) {
	check(t, Duration, map[string]time.Duration{
		"1H30M": 90 * time.Minute, "5M30S": 330 * time.Second, "6 MIN": 6 * time.Minute, "7D": 7 * day, "250MS": 250 * time.Millisecond,
	})
	check(t, Size, map[string]int64{"5M": 5e6, "5Mi": 5 << 20, "5MIB": 5 << 20, "512kB": 512e3, "1.125MB": 1125e3, "100B": 100})
	check(t, Rate, map[string]float64{"20/S": 20, "120 PER MIN": 2, "120/m": 2, "5 / 10 s": 0.5})
}
